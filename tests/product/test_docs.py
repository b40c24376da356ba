"""The code and configs in the README, the docs and configs/ run as they stand."""

import re
import runpy
import shutil
from pathlib import Path

import pytest

import hepfit as hf

REPOSITORY = Path(__file__).parents[2]
PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").glob("**/*.md"))]
pytestmark = pytest.mark.filterwarnings(
    "ignore::hepfit.HepfitWarning", "ignore:More than 20 figures"
)


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"))


def configs(page):
    if page.parent.name == "tutorials":
        return runpy.run_path(REPOSITORY / "docs/draw_tutorials.py")["configs"](page)
    return [block for block in blocks(page, "yaml") if re.search(r"(?m)^samples:", block)]


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if configs(page) or blocks(page, "python")],
    ids=lambda p: p.name,
)
def test_a_page_runs(page, demo_files, tmp_path, monkeypatch, request):
    for file in demo_files.iterdir():
        (tmp_path / file.name).symlink_to(file)
    monkeypatch.chdir(tmp_path)
    for config in configs(page):
        if (name := "Zmumu_Run2011A.csv") in config and not Path(name).exists():
            Path(name).symlink_to(request.getfixturevalue("real_data") / "cms" / name)
        Path("analysis.yaml").write_text(config, encoding="utf-8")
        run = hf.run("analysis.yaml", "results", plots=False)
        assert list(run.entries())
        assert not run.failures
    namespace = {}
    for block in blocks(page, "python"):
        exec(compile(block, page.name, "exec"), namespace)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(
        r'(?:\]\(|src=")(?!https?:|#)([^)#"\s]+)', page.read_text(encoding="utf-8")
    )
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_contents_list_every_page():
    contents = REPOSITORY / "docs/README.md"
    names = [page.relative_to(contents.parent) for page in PAGES[1:] if page != contents]
    text = contents.read_text(encoding="utf-8")
    assert [name for name in names if f"({name.as_posix()})" not in text] == []


@pytest.mark.parametrize(
    "config", sorted((REPOSITORY / "configs").glob("*.yaml")), ids=lambda p: p.name
)
def test_a_shipped_config_runs_on_the_demo_and_loads_back(config, demo_files, tmp_path):
    (tmp_path / "hepfit-demo").symlink_to(demo_files)
    shutil.copytree(config.parent, tmp_path / "configs")
    run = hf.run(tmp_path / "configs" / config.name, tmp_path / "out", plots=False)
    assert not run.failures
    assert list(hf.load(tmp_path / "out").entries()) == list(run.entries()) != []
