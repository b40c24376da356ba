"""What users have written or stored keeps working. Run this file to record additions."""

import inspect
import json
import subprocess
import sys
import typing
from pathlib import Path

import pytest
from pydantic import BaseModel

import hepfit as hf
from hepfit.analysis.schema import Config
from hepfit.cli.commands import app
from hepfit.fitting.shapes.catalogue import BUILT_IN

HERE = Path(__file__).parent
PINNED = HERE / "public_interface.txt"


def arguments(name, function):
    """One line each, so that adding an optional argument removes no line."""
    yield name
    for position, parameter in enumerate(inspect.signature(function).parameters.values()):
        place = position if parameter.kind is parameter.POSITIONAL_OR_KEYWORD else "keyword"
        has_default = isinstance(parameter.default, str | int | float | tuple | None)
        yield f"{name}({place}: {parameter.name}{f'={parameter.default!r}' * has_default})"


def keys(path, annotation, seen=()):
    if typing.get_origin(annotation) is typing.Literal:
        yield from (f"{path} = {value}" for value in typing.get_args(annotation))
    elif inspect.isclass(annotation) and issubclass(annotation, BaseModel):
        if annotation not in seen:
            annotation.model_rebuild()
            for name, field in annotation.model_fields.items():
                yield f"{path}.{name}"
                yield from keys(f"{path}.{name}", field.annotation, (*seen, annotation))
    else:
        for inner in typing.get_args(annotation):
            yield from keys(path, inner, seen)


def result_fields(model, seen):
    if inspect.isclass(model) and issubclass(model, BaseModel):
        if model not in seen:
            seen.add(model)
            model.model_rebuild()
            for name, field in model.model_fields.items():
                yield f"result {model.__name__}.{name}"
                yield from result_fields(field.annotation, seen)
    else:
        for inner in typing.get_args(model):
            yield from result_fields(inner, seen)


def interface():
    for module in (hf, hf.plot):
        for name in module.__all__:
            member, title = getattr(module, name), f"{module.__name__}.{name}"
            yield from arguments(title, member) if inspect.isfunction(member) else [title]
    yield from arguments("hepfit.Sample", hf.Sample)
    yield from arguments("hepfit.Sample.histogram", hf.Sample.histogram)
    for method in ("at", "confusion", "scan", "best", "significance", "calibration"):
        yield from arguments(f"hepfit.RocCurve.{method}", getattr(hf.RocCurve, method))
    for name, command in app.commands.items():
        yield f"command {name}"
        yield from (f"command {name} {flag}" for option in command.params for flag in option.opts)
    yield from (f"shape {name}" for name in BUILT_IN)
    yield from keys("config", Config)
    yield from result_fields(hf.Run, set())


def test_the_public_interface_is_the_recorded_one():
    pinned, current = set(PINNED.read_text(encoding="utf-8").splitlines()), set(interface())
    assert not pinned - current, "these would break users' programs"
    assert not current - pinned, "record these additions: python tests/product/test_promises.py"


def contains(new, old):
    if isinstance(old, dict):
        return all(key in new and contains(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(contains, new, old))
    return new == old


def test_a_folder_of_format_1_opens_whole_and_redraws(tmp_path):
    run = hf.load(HERE / "format_1")
    assert len({block for block, _, _ in run.entries()}) == 8
    hf.save(run, tmp_path, style={"formats": ["png"]})
    old, new = (
        json.loads((f / "results.json").read_bytes()) for f in (HERE / "format_1", tmp_path)
    )
    del old["style"]["formats"]
    assert contains(new, old)
    plots = [path.name for path in (tmp_path / "plots").iterdir()]
    for block, name, _ in run.entries():
        assert any(plot.startswith(f"{block}_{name}") for plot in plots)


@pytest.mark.filterwarnings("ignore::hepfit.HepfitWarning")
def test_the_config_of_format_1_still_runs(demo_files):
    stored = hf.load(HERE / "format_1")
    config = stored.provenance.config
    files = {
        f"samples.{name}.files": str(demo_files / Path(summary.files[0].path).name)
        for name, summary in stored.samples.items()
    }
    run = hf.run(config, set=files, max_entries=stored.provenance.max_entries)
    assert [entry[:2] for entry in run.entries()] == [entry[:2] for entry in stored.entries()]


def test_importing_hepfit_and_asking_for_help_load_nothing_heavy():
    code = "import sys, hepfit, hepfit.cli.commands; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert not {"numpy", "pydantic", "matplotlib", "uproot"} & set(loaded.stdout.split())


if __name__ == "__main__":
    kept = PINNED.read_text(encoding="utf-8").splitlines() if PINNED.exists() else []
    PINNED.write_text("\n".join(sorted({*kept, *interface()})) + "\n", encoding="utf-8")
