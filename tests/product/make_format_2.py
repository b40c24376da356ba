"""Store the results of format_2.yaml in format_2/, which every later hepfit must open.

    python tests/product/make_format_2.py

Run it only until format 2 is released: after that, the folder stands for those that users have.
"""

import os
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import hepfit as hf
from hepfit.demo import write_demo

HERE = Path(__file__).resolve().parent
ENTRIES = 1000


def without(prefix, record):
    """The record with relative paths, which are the same wherever it is made."""
    return record.model_validate_json(record.model_dump_json().replace(prefix, ""))


def main():
    with TemporaryDirectory() as name:
        folder = Path(name).resolve()
        write_demo(folder)
        config = shutil.copy(HERE / "format_2.yaml", folder)
        run, prefix = hf.run(config, max_entries=ENTRIES, cache=False), f"{folder}{os.sep}"
        assert not run.failures, run.failures
        samples = {key: without(prefix, summary) for key, summary in run.samples.items()}
        update = {"provenance": without(prefix, run.provenance), "samples": samples}
        hf.save(run.model_copy(update=update), folder / "out", plots=False)
        assert prefix not in (folder / "out" / "results.json").read_text(encoding="utf-8")
        for file in ("results.json", "arrays.npz"):
            shutil.copy(folder / "out" / file, HERE / "format_2")


if __name__ == "__main__":
    main()
