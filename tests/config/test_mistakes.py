import json
import random
import re
from pathlib import Path

import jsonschema
import pytest
from ruamel.yaml import YAML

import hepfit as hf
from hepfit.analysis.registry import Config
from hepfit.config.json_schema import json_schema
from hepfit.runs.runner import execute


def test_all_kinds_of_mistake_come_at_once_in_the_order_of_their_lines(mistakes):
    found = mistakes(r"""
    style: {experiment: CSM}
    samples:
      s: {files: events.root}
      gone: {files: event.root}
    histograms:
      a:
        sample: s
        vaule: mas
        bins: 4
        range: [70, 110]
      b: {sample: ss, value: mass, bins: [0, 1]}
      c: {sample: gone, value: mass, bins: many}
      d: {sample: s, value: mass, bins: [0, 1], cut: pt >> , label: '$\fract$'}
      e: {sample: s, value: mass, bins: 4, range: [2, 1]}
    require: histograms.a.overflo < 1
    exprots: [csv]
    """)
    expected = [
        r":1: style.experiment: .*did you mean 'CMS'",
        r":4: samples.gone.files: .*did you mean 'events.root'",
        r":8: histograms.a.vaule: unknown key; did you mean 'value'",
        r":8: histograms.a.value: .*did you mean 'mass'",
        r":11: histograms.b.sample: samples has no 'ss'; did you mean 's'",
        r":12: histograms.c.bins: should be a whole number or a list, not 'many'",
        r":13: histograms.d.label: .*cannot be typeset",
        r":13: histograms.d.cut: ",
        r":14: histograms.e.range: .*low to high",
        r":15: require: .*did you mean 'overflow'",
        r":16: exprots: unknown key; did you mean 'exports'",
    ]
    assert len(found) == len(expected), found
    for line, pattern in zip(found, expected, strict=True):
        assert re.match(f"a.yaml{pattern}", line)


def test_what_depends_on_a_wrong_entry_is_not_blamed_too(mistakes):
    found = mistakes("samples: {s: {files: events.root, zzz: 1}}\nhistograms: {h: HISTOGRAM}")
    assert len(found) == 1
    assert found[0].startswith("a.yaml:1: samples.s.zzz: unknown key; known: files")


def test_an_entry_with_two_mistakes_does_not_hide_those_of_its_neighbour(mistakes):
    found = mistakes("""
    SAMPLE
    histograms:
      a: {sample: s, value: [mass], bins: x}
      b: {sample: s, value: nope, bins: [0, 1]}
    """)
    assert [line.split(":")[1] for line in found] == ["3", "3", "4"]


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("histograms.h.bins=true", "histograms.h.bins: should be a number, not true"),
        ("histograms.h.bins=[0, x]", "histograms.h.bins[1]: should be a number, not 'x'"),
        ("histograms.h.range=[0]", "histograms.h.range: has too few items"),
        ("histograms.h={bins:4}", "histograms.h.bins:4: unknown key; put a space after the colon"),
        ("histograms=[1]", "histograms: should be a mapping of keys to values, not [1]"),
        ("histograms.h.bins.x=1", "histograms.h.bins: holds one value and no keys"),
        ("histograms.h.range.2=1", "histograms.h.range: is a list of 2"),
        ("samples.ss.files=events.root", "samples.ss: is a new sample that nothing uses; did you"),
        ("histograms.hh=null", "histograms: has no 'hh' to remove; did you mean 'h'?"),
        ("histograms.h={cut: ! passed}", "histograms.h.cut: YAML reads a leading '!'"),
        (r'histograms.h.label="$\tau$"', "histograms.h.label: between double quotes"),
    ],
)
def test_a_mistake_in_an_override_is_put_down_to_it(mistakes, override, message):
    found = mistakes("SAMPLE\nhistograms: {h: HISTOGRAM}", set=[override])
    assert found[0].startswith(f"--set: {message}")


def test_a_mistake_behind_an_alias_has_the_line_that_states_it(mistakes):
    found = mistakes("""
    SAMPLE
    histograms:
      a: &base
        sample: s
        value: nope
        bins: [0, 1]
      b:
        <<: *base
    """)
    assert [line.split(": ")[:2] for line in found] == [
        ["a.yaml:5", "histograms.a.value"],
        ["a.yaml:5", "histograms.b.value"],
    ]


def test_a_config_without_results_is_refused(mistakes):
    assert "nothing to do" in mistakes("SAMPLE\nhistograms:\n")[0]


def test_results_that_need_each_other_are_named(mistakes):
    found = mistakes("""
    SAMPLE
    classifiers:
      one: &one
        sample: s
        classes: {yes: passed, no: not passed}
        signal: yes
        scores: {pt: pt}
        working_points: {w: {derived_on: two}}
      two: {<<: *one, working_points: {w: {derived_on: one}}}
    """)
    assert "classifiers.two -> classifiers.one -> classifiers.two" in found[0]


def test_the_json_schema_accepts_the_shipped_configs_and_refuses_a_wrong_key():
    validator = jsonschema.Draft202012Validator(json.loads(json.dumps(json_schema(Config))))
    validator.check_schema(validator.schema)
    repository = Path(__file__).parents[2]
    shipped = [*repository.glob("configs/*.yaml"), *repository.glob("hepfit/demo/*.yaml")]
    assert shipped
    for path in shipped:
        content = json.loads(json.dumps(YAML(typ="safe", pure=True).load(path)))
        assert [error.message for error in validator.iter_errors(content)] == [], path
    assert validator.is_valid({"samples": {"s": {"files": "a.root", "weight": 2}}})
    assert not validator.is_valid({"samples": {"s": {"files": "a.root", "wieght": 2}}})


WHOLE = """\
style: {experiment: CMS, label: Toys, com: 13}
samples:
  s: &s
    files: [events.root]
    cut: pt > 1
    define: {m: mass}
histograms:
  h: {sample: s, value: m, bins: 8, range: [80, 100], unit: GeV}
fits:
  z:
    histogram: h
    model: {sig: gauss}
    parameters:
      sig.sigma: {value: 3, limits: [0.1, 10]}
classifiers:
  c:
    sample: s
    classes: {a: passed, b: not passed}
    signal: a
    scores: {pt: pt}
    working_points: {half: {efficiency: 0.5}}
require:
  - fits.z.pvalue > 0.001
"""
PIECES = [
    *["", "null", "true", "0", "-1", "1e999", ".nan", "[]", "{}", "[[1]]", "{a: 1}", "''", "*s"],
    *["! ", "&x ", "<<", ": ", ",", "\n", "  ", "\t", "#", "'", '"', "[", "}", "- ", "---\n"],
    *["h", "z", "s", "pt", "../..", "$x", "µ", "9" * 40, "include", "files", "cut"],
]


def test_a_mutated_config_gives_a_result_or_a_named_error(config):
    choose = random.Random(3)
    outcomes = []
    for _ in range(300):
        words = re.findall(r"[\w.]+|\s+|.", WHOLE)
        for _ in range(choose.choice([1, 1, 2])):
            words[choose.randrange(len(words))] = choose.choice(PIECES)
        try:
            execute(config("".join(words)), None)
            outcomes.append("ran")
        except hf.HepfitError as error:
            outcomes.append(str(error).split(":")[0].split()[0])
    assert set(outcomes) == {"ran", "a.yaml"}
