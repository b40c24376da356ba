import math
from pathlib import Path

import pytest
from ruamel.yaml import YAML

import hepfit as hf
from hepfit.config.parsing import parse_file, parse_text


def parsed(text):
    return parse_text(text, "a.yaml").plain()


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("cut: ! passed", "'! passed'"),
        ("cut: !passed", "'!passed'"),
        ("cut: !passed && pt > 5  # why", "'!passed && pt > 5'"),
        ("cut: !(a > 1)", "'!(a > 1)'"),
        ("cut: !!passed", "'!!passed'"),
        ("h: {cut: ! passed, bins: 3}", "'! passed'"),
        ("cuts: [! passed]", "'! passed"),
        ("cut: !!python/object/apply:os.getcwd []", "tag"),
        (r'label: "$\tau$"', r"'$\tau$'"),
        (r'label: "$\nu$"', r"'$\nu$'"),
        (r'label: "$\eta$"', r"'$\eta$'"),
        (r'label: "$\mu$"', "single quotes"),
        (r'label: "$\Upsilon$"', "single quotes"),
        (r'files: "C:\new\test.root"', "single quotes"),
        ("cuts: [max(a,b) > 1]", "comma"),
        ("h: {cut: max(a, b) > 1}", "comma"),
        ("h: {cut: Jet_pt[0] > 1}", "single quotes"),
        ("h: {label: p_{T}}", "single quotes"),
        ("cut: a ? b : c", "single quotes"),
        ("cut: |eta| < 2", "'|eta| < 2'"),
        ("value: `a b`", "'`a b`'"),
        ("files: *.root", "'*.root'"),
        ("files: [*.root]", "'*.root'"),
        ("first: 2", "twice (first on line 1)"),
        ("\tcut: a", "tabs"),
        ("```", "code fence"),
        ("label: 'open", "not closed"),
        ("a: &a [*a]", "its own value"),
        ("a: &a {<<: *a}", "its own value"),
    ],
)
def test_a_trap_is_named_with_its_line_and_its_remedy(line, advice):
    with pytest.raises(hf.HepfitError, match=r"^a\.yaml:2: ") as raised:
        parsed(f"first: 1\n{line}\nlast: 1\n")
    assert advice in str(raised.value)


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("1e-3", 0.001),
        ("1E5", 100000.0),
        ("010", 10),
        ("-.inf", -math.inf),
        ("no", "no"),
        ("2018-01-01", "2018-01-01"),
        ("12:30", "12:30"),
        ("'! passed'", "! passed"),
        ("a && !b", "a && !b"),
        ("mass  # a comment", "mass"),
        ("'mass' #comment", "mass"),
        (r"'$\tau$'", r"$\tau$"),
        (r'"$\\tau$"', r"$\tau$"),
        (r'"$a$\nsecond line"', "$a$\nsecond line"),
        (r'"\t"', "\t"),
        ("['max(a,b) > 1', (a), b]", ["max(a,b) > 1", "(a)", "b"]),
        ("{2018: a, 1.10: b, true: c}", {"2018": "a", "1.10": "b", "true": "c"}),
    ],
)
def test_a_value_is_read_as_meant(written, meant):
    assert parsed(f"label: {written}\n") == {"label": meant}


def test_aliases_and_merges_agree_with_ruamel():
    text = """
    a: &a {x: 1, y: [1, 2.5, null]}
    b: &b {x: 2, z: &word hello}
    c: {<<: [*a, *b], y: *word}
    d:
      x: 3
      <<: *b
      text: >
        folded
        lines
    """
    assert parsed(text) == YAML(typ="safe", pure=True).load(text)


@pytest.mark.parametrize("label", ["p_{T} #mu", "#mu p_{T}", "# of jets", "2 #mu"])
def test_a_label_that_a_comment_would_cut_is_named(mistakes, label):
    (line,) = mistakes(f"""
    SAMPLE
    histograms:
      h:
        label: {label}
        unit: GeV  # a comment
        sample: s #comment
        value: mass
        bins: [0, 1]
    """)
    assert line.startswith("a.yaml:4: histograms.h.label: ")
    assert f"write '{label}' in quotes" in line


def test_all_traps_are_named_at_once():
    with pytest.raises(hf.HepfitError) as raised:
        parsed("cut: ! passed\nfiles: *.root\ncut: twice\n")
    assert [line.split(":")[1] for line in str(raised.value).splitlines()] == ["1", "2", "3"]


@pytest.mark.parametrize("pattern", ["[{0}, {0}, {0}, {0}]", "{{<<: [{0}, {0}], k: {0}}}"])
def test_aliases_that_grow_exponentially_are_refused(pattern):
    lines = [f"a{i + 1}: &a{i + 1} " + pattern.format(f"*a{i}") for i in range(60)]
    with pytest.raises(hf.HepfitError, match="200,000 values"):
        parsed("\n".join(["a0: &a0 {x: 1}", *lines]))


@pytest.mark.parametrize(
    "text",
    [
        "a: " + "[" * 5000,
        "a0: &a0 1\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}]\n" for i in range(99)),
    ],
)
def test_deep_nesting_is_refused(text):
    with pytest.raises(hf.HepfitError, match="nested more than 30 deep"):
        parsed(text)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_file_as_windows_saves_it(tmp_path, encoding, newline):
    text = "---\nlabel: µ  \n\nbins:\xa03\n---\n".replace("\n", newline)
    (tmp_path / "a.yaml").write_bytes(text.encode(encoding))
    root = parse_file(tmp_path / "a.yaml")
    assert root.plain() == {"label": "µ", "bins": 3}
    assert root.value["bins"].line == 4


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("label: µ".encode("latin-1"), "save it as UTF-8"),
        (b"", "is empty"),
        (b"- a", "no 'key: value' lines"),
        (b"a: 1\n---\nb: 2", "one YAML document"),
        (b"#" * 1_000_001, "limit"),
    ],
    ids=range(5),
)
def test_a_file_that_is_no_config(tmp_path, content, cause):
    (tmp_path / "a.yaml").write_bytes(content)
    with pytest.raises(hf.HepfitError, match=cause):
        hf.check(tmp_path / "a.yaml")


def test_a_root_file_or_none_in_place_of_a_config(events):
    with pytest.raises(hf.HepfitError, match=r"hepfit init events\.root"):
        hf.check("events.root")
    with pytest.raises(hf.HepfitError, match=r"cannot read b\.yaml: No such file"):
        hf.check(Path("b.yaml"))


def test_a_number_where_text_belongs_keeps_its_spelling(config):
    run = hf.run(
        config("""
        samples: {1.10: {files: events.root}}
        histograms: {2018: {sample: 1.10, value: pt, bins: 1e1, range: [0, 1e2], label: 1e3}}
        """)
    )
    assert run.histograms["2018"].label == "1e3"
    assert len(run.histograms["2018"].values) == 10
