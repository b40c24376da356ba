"""What users have written or stored keeps working. Run this file to record additions."""

import inspect
import json
import re
import subprocess
import sys
import typing
from pathlib import Path

import pytest
from pydantic import BaseModel

import hepfit as hf
import hepfit.demo.truth
from hepfit.analysis.registry import Config
from hepfit.cli.commands import app
from hepfit.fitting.shapes.catalogue import BUILT_IN

HERE = Path(__file__).parent
PINNED = HERE / "public_interface.txt"
# A method or property is promised once the manual or an example shows it.
MANUAL = [
    page
    for pattern in ("README.md", "docs/**/*.md", "**/*.ipynb")
    for page in HERE.parents[1].glob(pattern)
    if ".venv" not in page.parts and page.name != "architecture.md"
]
DOCUMENTED = {
    name for page in MANUAL for name in re.findall(r"[.`](\w+)", page.read_text(encoding="utf-8"))
}


def arguments(name, function):
    """One line each, so that adding an optional argument, or a default, removes no line."""
    yield name
    for position, parameter in enumerate(inspect.signature(function).parameters.values()):
        place = position if parameter.kind is parameter.POSITIONAL_OR_KEYWORD else "keyword"
        yield f"{name}({place}: {parameter.name})"
        if isinstance(parameter.default, str | int | float | tuple | None):
            yield f"{name}({place}: {parameter.name}={parameter.default!r})"


def models_in(annotation):
    if inspect.isclass(annotation) and issubclass(annotation, BaseModel):
        annotation.model_rebuild()
        yield annotation
    else:
        for inner in typing.get_args(annotation):
            yield from models_in(inner)


def choices_in(annotation):
    for inner in typing.get_args(annotation):
        yield from [inner] if typing.get_origin(annotation) is typing.Literal else choices_in(inner)


def keys(path, section, above=()):
    for name, field in (
        (field.alias or name, field) for name, field in section.model_fields.items()
    ):
        yield f"{path}.{name}"
        yield from (f"{path}.{name} = {value}" for value in choices_in(field.annotation))
        for inner in set(models_in(field.annotation)) - {*above, section}:
            yield from keys(f"{path}.{name}", inner, (*above, section))


def methods(path, kind):
    """Those that hepfit gives to a class's instances."""
    for name, member in inspect.getmembers_static(kind):
        function = getattr(member, "fget", None) or getattr(member, "func", member)
        is_ours = inspect.isfunction(function) and function.__module__.startswith("hepfit")
        if is_ours and not name.startswith("_") and name in DOCUMENTED:
            yield from (
                arguments(f"{path}.{name}", member) if member is function else [f"{path}.{name}"]
            )


def attributes(path, result, above=()):
    """By the way to them from a public class, so that classes of one name cannot mask another."""
    yield from methods(path, result)
    for name, field in result.model_fields.items():
        yield f"{path}.{name}"
        for inner in set(models_in(field.annotation)) - {*above, result}:
            if getattr(hf, inner.__name__, None) is inner:
                yield f"{path}.{name} is hepfit.{inner.__name__}"
            else:
                yield from attributes(f"{path}.{name}", inner, (*above, result))


def interface():
    for module in (hf, hf.plot, hepfit.demo):
        for name in module.__all__:
            member, title = getattr(module, name), f"{module.__name__}.{name}"
            yield from arguments(title, member) if inspect.isfunction(member) else [title]
            for result in models_in(member):
                yield from attributes(title, result)
    yield from (f"hepfit.demo.truth.{name}" for name in vars(hepfit.demo.truth) if name.isupper())
    yield from arguments("hepfit.Sample", hf.Sample)
    for kind in (hf.Sample, hf.Shape, hf.Hint):
        yield from methods(f"hepfit.{kind.__name__}", kind)
    for name, command in app.commands.items():
        yield f"command {name}"
        yield from (f"command {name} {flag}" for option in command.params for flag in option.opts)
    yield from (f"shape {name}" for name in BUILT_IN)
    yield from keys("config", Config)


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


@pytest.mark.parametrize(("stored", "blocks"), [("format_1", 8), ("format_2", 9)])
def test_a_stored_folder_opens_whole_and_redraws(tmp_path, stored, blocks):
    run = hf.load(HERE / stored)
    assert len({block for block, _, _ in run.entries()}) == blocks
    hf.save(run, tmp_path, style={"formats": ["png"]})
    old, new = (json.loads((f / "results.json").read_bytes()) for f in (HERE / stored, tmp_path))
    del old["style"]["formats"]
    for key in ("format", "checksum", "arrays_checksum"):
        old.pop(key, None)
    assert contains(new, old)
    assert list(hf.load(tmp_path).entries()) == list(run.entries())
    plots = [path.name for path in (tmp_path / "plots").iterdir()]
    for block, name, _ in run.entries():
        assert any(plot.startswith(f"{block}_{name}") for plot in plots)


@pytest.mark.filterwarnings("ignore::hepfit.HepfitWarning")
@pytest.mark.parametrize("folder", ["format_1", "format_2"])
def test_a_stored_config_still_runs(demo_files, monkeypatch, folder):
    stored = hf.load(HERE / folder)
    monkeypatch.chdir(demo_files)
    run = hf.run(stored.provenance.config, max_entries=stored.provenance.max_entries)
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
