"""All that the API page shows is fully described, and its examples give what they say."""

import dataclasses
import doctest
import inspect
import os
import pkgutil
import re
from pathlib import Path

import pytest

import hepfit as hf
import hepfit.demo

DOCS = Path(__file__).parents[2] / "docs"
PAGE = (DOCS / "reference" / "api.md").read_text(encoding="utf-8")

GALLERY = (DOCS / "gallery.md").read_text(encoding="utf-8")


def shown():
    """Each function, class and method on the page, by its name there."""
    directive = r"\.\. auto(?:function|class|exception):: ([\w.]+).*\n(?: +:members: (.*))?"
    for name, members in re.findall(directive, PAGE):
        found = pkgutil.resolve_name(name) if "." in name else getattr(hf, name)
        yield found.__name__, found
        for member in re.findall(r"\w+", members):
            yield f"{found.__name__}.{member}", getattr(found, member)


SHOWN = dict(shown())
CALLED = {
    name: one
    for name, one in SHOWN.items()
    if inspect.isfunction(one) or name in ("Sample", "Shape")
}
RESULTS = {
    name: one
    for name, one in SHOWN.items()
    if name not in CALLED and not issubclass(one, Exception)
}


def section(documented, title):
    found = re.search(rf"(?ms)^(?:{title}):\n(.*?)(?=^\S|\Z)", inspect.getdoc(documented))
    return found[1] if found else ""


def described(documented, title):
    return set(re.findall(r"(?m)^    \**(\w+): \S", section(documented, title)))


def examples(documented):
    return doctest.DocTestParser().get_examples(inspect.getdoc(documented))


def test_the_page_shows_every_public_name():
    public = {*hf.__all__, *hepfit.demo.__all__} - {"plot", "__version__", "CONFIGS"}
    assert public - SHOWN.keys() == set()


@pytest.mark.parametrize("name", CALLED)
def test_a_function_gives_its_arguments_its_result_and_an_example(name):
    function = CALLED[name]
    signature = inspect.signature(function)
    assert described(function, "Args") == signature.parameters.keys() - {"self"}
    if inspect.isfunction(function) and signature.return_annotation is not None:
        assert section(function, "Returns|Yields")
    # Users define the methods of a shape and never call them: the class has the example.
    assert examples(function) or name.startswith("Shape.")


@pytest.mark.parametrize("name", hf.plot.__all__)
def test_a_plot_gives_its_arguments_and_its_example_is_in_the_gallery(name):
    """The gallery is run with the other pages."""
    function = getattr(hf.plot, name)
    assert described(function, "Args") == inspect.signature(function).parameters.keys()
    assert section(function, "Returns")
    call = examples(function)[0].source
    assert call.startswith(f"hf.plot.{name}(")
    assert f'src="images/gallery/{name}.png"' in GALLERY
    assert f"\n{call}" in GALLERY


@pytest.mark.parametrize("name", RESULTS)
def test_a_result_says_what_its_attributes_are(name):
    result = RESULTS[name]
    if dataclasses.is_dataclass(result):
        fields = {field.name for field in dataclasses.fields(result)}
    else:
        fields = set(result.model_fields)
    said = described(result, "Attributes")
    assert fields - said - {"warnings", *(f"{one}_error" for one in said)} == set()
    assert said - fields - set(dir(result)) == set()


@pytest.fixture(scope="module")
def prepared(demo_files, tmp_path_factory):
    """The names that the page sets up, in a folder with the demo's files."""
    folder, before, names = tmp_path_factory.mktemp("examples"), Path.cwd(), {}
    for file in demo_files.iterdir():
        (folder / file.name).symlink_to(file)
    os.chdir(folder)
    exec(re.search(r"(?ms)^```python\n(.*?)^```", PAGE)[1], names)
    yield names
    os.chdir(before)


@pytest.mark.parametrize("name", [name for name in SHOWN if examples(SHOWN[name])])
def test_an_example_gives_what_it_says(name, prepared):
    test = doctest.DocTest(examples(SHOWN[name]), prepared, name, None, None, None)
    report = []
    doctest.DocTestRunner(verbose=False).run(test, out=report.append)
    assert not report, "".join(report)
