"""Run the demo's b-tagging config on Dask. Needs the extra: pip install '.[dask]'.

With a scheduler's address as its argument it uses that cluster, whose workers must see this folder.
Without one it starts two workers on this machine.
"""

import sys
from pathlib import Path

from distributed import Client

import hepfit as hf
from hepfit.demo import write_demo


def main():
    folder = Path("hepfit-demo").resolve()
    if not folder.exists():
        write_demo(folder)
    local = {"n_workers": 2, "host": "127.0.0.1", "dashboard_address": None}
    with Client(sys.argv[1]) if sys.argv[1:] else Client(**local) as client:
        run = hf.run(folder / "btag.yaml", client=client, cache=False)
    print(run.classifiers["btag"].table("Working points"))


if __name__ == "__main__":
    main()
