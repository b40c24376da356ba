import os
import shutil
from pathlib import Path

import numpy as np
import pytest

import hepfit as hf
from hepfit.analysis.registry import SCHEMA
from hepfit.config.loading import load_document

PLAIN = "SAMPLE\nhistograms: {h: HISTOGRAM}"


def counts(values):
    return np.histogram(values, 4, (70, 110))[0].tolist()


@pytest.mark.parametrize("cut", ["! passed", "!passed", "!(passed > 0)", "passed ? 0 : 1"])
def test_an_override_is_taken_as_typed(config, events, cut):
    overrides = [f"histograms.h.cut={cut}", "histograms.h.label=m #mu", "samples.s.files=*.root"]
    histogram = hf.run(config(PLAIN), set=overrides).histograms["h"]
    assert histogram.values.tolist() == counts(events["mass"][~events["passed"]])
    assert histogram.label == "m #mu"


def test_an_override_changes_one_place_only(config):
    name = config("SAMPLE\nhistograms: {a: &a HISTOGRAM, b: *a, c: *a}")
    run = hf.run(name, set=["histograms.a.range.1=90", "histograms.c=null"])
    assert {name: h.edges[-1] for name, h in run.histograms.items()} == {"a": 90, "b": 110}
    assert hf.run(name, set={"histograms.b.bins": 2}).histograms["b"].values.size == 2


def test_an_override_reaches_names_with_dots():
    start = {"fits": {"z": {"parameters": {"sig.width": {"value": 2}}}}}
    keys = ["sig.width.fixed=true", "sig.mean=91", "bkg.slope.limits=[-1, 0]"]
    document = load_document(start, SCHEMA, [f"fits.z.parameters.{key}" for key in keys])
    assert document.root.plain()["fits"]["z"]["parameters"] == {
        "sig.width": {"value": 2, "fixed": True},
        "sig.mean": 91,
        "bkg.slope": {"limits": [-1, 0]},
    }


def test_a_path_in_an_override_starts_from_the_shell_or_else_from_the_config(config):
    name = config(PLAIN, "elsewhere/a.yaml")
    shutil.copy("events.root", "elsewhere/beside.root")
    for given, found in [("events.root", "events.root"), ("beside.root", "elsewhere/beside.root")]:
        run = hf.run(name, set=[f"samples.s.files={given}"])
        assert Path(run.provenance.files[0].path).samefile(found)


@pytest.mark.parametrize("files", ["moved.root", "'mov*.root'", "[moved.root]"])
def test_included_paths_start_from_the_file_that_states_them(config, events, files):
    config(f"samples: {{s: {{files: {files}, cut: pt > 5}}}}", "group[1]/samples.yaml")
    config("include: samples.yaml\nstyle: {experiment: CMS, com: 8}", "group[1]/all.yaml")
    os.rename("events.root", "group[1]/moved.root")
    text = "include: ['../group[1]/all.yaml']\nstyle: {com: 13}\nhistograms: {h: HISTOGRAM}"
    run = hf.run(config(text, "mine/a.yaml"))
    assert run.histograms["h"].values.tolist() == counts(events["mass"][events["pt"] > 5])
    assert (run.style.experiment, run.style.com) == ("CMS", 13)


def test_null_removes_what_was_included_and_requirements_add_up(config, events):
    shared = "samples: {s: {files: events.root, cut: pt > 5}}\nrequire: histograms.h.nan == 0"
    config(shared, "shared.yaml")
    name = config("""
    include: shared.yaml
    samples: {s: {cut: null}}
    histograms: {h: HISTOGRAM}
    require: [histograms.h.overflow > 0]
    """)
    run = hf.run(name)
    assert run.histograms["h"].values.tolist() == counts(events["mass"])
    assert [item.passed for item in run.requirements] == [True, False]


def test_mistakes_of_includes_name_the_file_that_holds_them(config, mistakes):
    config("\nstyle: {}\nsamples: {s: {files: events.root, cut: nope > 1}}", "shared.yaml")
    (line,) = mistakes("include: shared.yaml\nhistograms: {h: HISTOGRAM}")
    assert line.startswith("shared.yaml:2: samples.s.cut: ")
    assert "did you mean 'shared.yaml'" in mistakes("include: shard.yaml")[0]
    config("include: a.yaml", "b.yaml")
    assert "a.yaml -> b.yaml -> a.yaml" in mistakes("include: b.yaml")[0]


def test_includes_that_multiply_are_refused(config, mistakes):
    for level in range(30):
        config(f"include: [{level + 1}.yaml, {level + 1}.yaml]", f"{level}.yaml")
    config("style: {}", "30.yaml")
    assert "limit of 100 included files" in mistakes("include: 0.yaml")[0]


def test_a_dict_may_hold_arrays_samples_and_paths(events):
    samples = {
        "arrays": {"files": events},
        "object": hf.Sample("events.root"),
        "friend": {"files": {"x": events["pt"]}, "friends": {"more": events}},
        "path": {"files": Path("events.root")},
    }
    edges = np.linspace(70, 110, 5)
    histograms = {name: {"sample": name, "value": "mass", "bins": edges} for name in samples}
    run = hf.run({"samples": samples, "histograms": histograms}, "out", plots=False)
    assert [h.values.tolist() for h in run.histograms.values()] == [counts(events["mass"])] * 4
    assert hf.load("out") == run


@pytest.mark.parametrize(
    ("condition", "passed"),
    [
        ("fits.z.pvalue > 1e-6", True),
        ("fits.z.valid", True),
        ("abs(fits.z.parameters.sig.mean.value - 91) < 4*fits.z.parameters.sig.mean.error", True),
        ("90 < fits.z.parameters.sig.mean.value < 90.1", False),
        ("histograms.h.edges[1] == 82", True),
        ("histograms.h.edges[99] > 0", False),
    ],
)
def test_a_requirement_is_judged_on_the_results(config, condition, passed):
    name = config("""
    SAMPLE
    histograms: {h: {sample: s, value: mass, bins: 10, range: [80, 100]}}
    fits: {z: {histogram: h, model: {sig: gauss}}}
    """)
    run = hf.run(name, set={"require": condition})
    assert [item.passed for item in run.requirements] == [passed]
    assert bool(run.failures) != passed


def test_an_undefined_number_fails_even_a_negated_requirement():
    from hepfit.analysis.requirements import judge
    from hepfit.core.results import Record

    class Numbers(Record):
        x: float = np.nan
        y: float | None = None

    assert not any(judge(text, Numbers()).passed for text in ["x != 1", "not (y < 1)"])


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("histogram.h.nan == 0", "did you mean 'histograms'"),
        ("histograms.hh.nan == 0", "did you mean 'h'"),
        ("histograms.h > 0", "is not a number"),
        ("histograms.h.overflow", "compares a result"),
        ("1 > 0", "compares a result"),
    ],
)
def test_a_wrong_requirement_is_named_before_the_run(mistakes, condition, message):
    (line,) = mistakes(f"{PLAIN}\nrequire:\n  - {condition}")
    assert line.startswith("a.yaml:4: require[0]: ")
    assert message in line


JUDGED = """
fits: {z: {histogram: h, model: {sig: gauss}, derived: {fwhm: 2.355 * sig.sigma}}}
classifiers:
  c:
    sample: s
    classes: {b: passed, light: not passed}
    signal: b
    scores: {v1.2: pt}
    working_points: {half: {efficiency: 0.5}}
require:
"""


@pytest.mark.parametrize(
    ("path", "typo", "meant"),
    [
        ("fits.z.parameters.sig.mean.value", "sig.maen", "sig.mean"),
        ("fits.z.derived.fwhm.value", "fwmh", "fwhm"),
        ("classifiers.c.scores.v1.2.roc.light.auc", "v1.3", "v1.2"),
        ("classifiers.c.scores.v1.2.roc.light.auc", "ligth", "light"),
        ("classifiers.c.scores.v1.2.working_points.half.threshold", "hlaf", "half"),
        ("classifiers.c.scores.v1.2.working_points.half.classes.light.rejection", "lihgt", "light"),
    ],
)
def test_a_misspelt_name_in_a_requirement_is_named_before_the_run(
    config, mistakes, path, typo, meant
):
    text = (
        PLAIN.replace("HISTOGRAM", "{sample: s, value: mass, bins: 12, range: [85, 97]}") + JUDGED
    )
    assert hf.run(config(f"{text}  - {path} > 0")).requirements[0].passed
    (line,) = mistakes(f"{text}  - {path.replace(meant, typo)} > 0")
    assert f"has no '{typo}'; did you mean '{meant}'?" in line
