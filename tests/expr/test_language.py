import json
import math
import pickle

import awkward as ak
import numpy as np
import pytest
import scipy.special

from hepfit.core.errors import HepfitError
from hepfit.expr import Column, Formula, Scope, enclosed, quoted


def column(data, dtype=None):
    array, offsets = ak.Array(data), []
    while array.ndim > 1:
        offsets.append(np.r_[0, np.cumsum(ak.to_numpy(ak.num(array)))])
        array = ak.flatten(array)
    return Column(np.array(array.tolist(), dtype), tuple(offsets))


def scope(define=None, **branches):
    branches = {k: v if isinstance(v, Column) else column(v) for k, v in branches.items()}
    first = next(iter(branches.values()))
    events = len(first.offsets[0]) - 1 if first.offsets else len(first.values)
    return Scope(branches, range(events), define or {})


def values(text, define=None, **branches):
    return scope(define, **branches).select({"v": text}, [], []).columns["v"].tolist()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("j->size()", [3, 0]),
        ("@j.size()", [3, 0]),
        ("j[j > 4].size()", [2, 0]),
        ("np.size(j)", [3, 0]),
        ("j->at(1) + j.at(2)", [11]),
        ("x->size() > 0 && j->at(0) == 4", [True, False]),
        ("ak.fill_none(ak.firsts(j), -1)", [4, -1]),
        ("len(j).isin([0, 1])", [False, True]),
    ],
)
def test_methods_pasted_from_cpp_and_python(text, expected):
    assert values(text, j=[[4, 5, 6], []], x=[[1], []]) == expected


@pytest.mark.parametrize("sign", ["<", "<=", ">", ">=", "==", "!="])
@pytest.mark.parametrize("bound", [0.1, -0.1, 0.5, 0.7, 1e-50, 1e50, -1e50, 16777217, 0])
def test_float32_compares_as_float64_would(sign, bound):
    near = np.float32(np.clip(bound, -3e38, 3e38))
    around = [np.nextafter(near, np.float32(side)) for side in (-np.inf, np.inf)]
    x = np.array([near, *around, np.nan, np.inf, -np.inf, 0, np.finfo("f4").max], "f4")
    method = {"<": "lt", "<=": "le", ">": "gt", ">=": "ge", "==": "eq", "!=": "ne"}[sign]
    expected = [getattr(float(one), f"__{method}__")(float(bound)) for one in x]
    assert values(f"x {sign} {bound}", x=Column(x)) == expected


@pytest.mark.parametrize(
    ("text", "dtype", "x", "expected"),
    [
        ("x - 2", "u4", 1, -1),
        ("x * 2", "i1", 100, 200),
        ("abs(x)", "i1", -128, 128),
        ("-x", "u1", 3, -3),
        ("x + x", "?", True, 2),
        ("sqrt(x)", "u1", 2, math.sqrt(2)),
        ("x * x", "f4", 0.1, float(np.float32(0.1)) ** 2),
        ("x == 0.1f", "f4", 0.1, True),
        ("x > 300", "u1", 200, False),
        ("x > -1", "u8", 0, True),
        ("x ** -1", "i4", 2, 0.5),
        ("x + 1", "u8", 2**62 + 1, 2**62 + 2),
        ("x == 9007199254740993", "i8", 2**53, False),
        ("x % 10", "u8", 2**64 - 1, 5),
        ("(x & (1 << 63)) != 0", "u8", 2**63, True),
        ("x >> 60", "u8", 2**64 - 1, 15),
        ("x & ~4", "i4", 7, 3),
        ("x & 2", "f4", 6, 2),
        ("x > 0 ? x : 0.1", "f4", -1, 0.1),
        ("isnan(x % 0)", "i4", 3, True),
        ("round(x)", "f8", 1.5, 2),
    ],
)
def test_arithmetic_is_that_of_float64_and_int64(text, dtype, x, expected):
    assert values(text, x=Column(np.array([x], dtype))) == [expected]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x = 1", "write =="),
        ("(x > 1", "bracket is not closed"),
        ("x >", "ends too early"),
        ("", "empty"),
        ("(float)x / 2", r"float\(x\)"),
        ("(*j)[0]", r"write x\[0\]"),
        ("x > 1 // loose cut", "remove the comment"),
        ("x > 1 AND x < 2", "lower case"),
        ("x => 1", "write >="),
        ('df["x"] > 1', "name alone"),
        ("x y", "operator is missing"),
        ("x > 0,5", "decimal mark"),
        ("x ≥ 1", "ASCII"),
        ("sqr(x)", "did you mean 'sqrt'"),
        ("atan2(x)", "takes 2 arguments, not 1"),
        ("x > 1 & x < 3", r"write \(a > 1\) & \(b < 2\)"),
        ("x == 1 == 2", "one direction"),
        ("(x > 1) ^ (x > 2)", "is a power"),
        ("~x", "flips its bits"),
        ("010", "octal"),
        ("[0]*x", "only stands in a fit"),
        ("DeltaR(x, x, x, x)", r"delta_r\(eta1, phi1, eta2, phi2\)"),
        ("round(x / 2)", "halves"),
        ("x / 2 & 1", "whole numbers, not 0.5"),
        ("count(j)", r"len\(x\)"),
        ("sum(x)", "nothing acts across events"),
        ("j[x > 1]", "one value for each object"),
        ("j + j[j > 1]", "different lengths"),
        ("s > 'a'", "text can only be compared"),
        ("s == 1", "text is compared with a number"),
        ("__import__('os')", "unknown function"),
        ("+".join(["x"] * 1001), "1,000 deep"),
        ("-" * 50_000 + "x", "1,000 deep"),
        ("x" * 100_001, "100,000 characters"),
    ],
    ids=lambda text: text[:25],
)
def test_mistakes_are_named(text, message):
    with pytest.raises(HepfitError, match=message) as caught:
        values(text, x=[1, 2], j=[[1, 2], []], s=["a", "b"])
    assert caught.value.subject == text


def test_long_cuts_and_many_brackets_work():
    assert values("||".join(f"x == {2 * i}" for i in range(900)), x=[1798, 3]) == [True, False]
    assert values(f"x in {list(range(0, 8000, 2))}", x=[7998, 3]) == [True, False]
    assert values("(" * 5000 + "x" + ")" * 5000, x=[1]) == [1]


def test_names():
    branches = {"tau": [1], "pi": [2], "E": [3], "Muon.pt": [4], "a/b:c": [5], "time (s)": [6]}
    assert values("tau + pi + E + Muon.pt + `a/b:c`", **branches) == [15]
    assert values("pi", x=[0]) == values("TMath::Pi()", pi=[0]) == [math.pi]
    assert values(" time (s) ", **branches) == [6]
    assert values(f"2 * {enclosed(enclosed('time (s)') + ' + 1')}", **branches) == [14]
    assert values("a-b", a=[1], b=[1], **{"a-b": [7]}) == [7]
    assert values("1", **{"1": [7]}) == [1]
    for name in (*branches, "in", "not", "order", "not.x", "2x"):
        assert values(f"{quoted(name)} + 0", **{name: [8]}) == [8]


def test_definitions():
    define = {"pt": "pt / 1000", "hard": "pt[pt > 1]", "ht": "sum(hard)"}
    assert values("ht", define, pt=[[500, 2000, 3000], []]) == [5, 0]
    with pytest.raises(HepfitError, match="a -> b -> a"):
        values("x + a", {"a": "b + 1", "b": "2 * a"}, x=[1])
    with pytest.raises(HepfitError, match="a -> a"):
        values("a", {"a": "a + 1"}, x=[1])


def test_definitions_cannot_explode():
    doubling = {f"a{i + 1}": f"a{i} + a{i}" for i in range(200)} | {"a0": "x"}
    assert values("a60", doubling, x=[1]) == [2**60]
    with pytest.raises(HepfitError, match="100 deep"):
        values("a200", doubling, x=[1])
    wide = {f"a{i}": f"x in {list(range(i * 3000, i * 3000 + 3000))}" for i in range(3)}
    with pytest.raises(HepfitError, match="20,000 operations"):
        values("a0 + a1 + a2", wide, x=[1])


@pytest.mark.parametrize("dtype", [str, np.dtypes.StringDType()])
def test_text(dtype):
    label = Column(np.array(["b", "light", "a && b"], dtype))
    assert values("label == 'b'", label=label) == [True, False, False]
    assert values('label not in ["b", "a && b"]', label=label) == [False, True, False]
    assert values("label == 'b' ? 'heavy' : label", label=label) == ["heavy", "light", "a && b"]


def test_collections_of_collections():
    x = [[[1, 2], [], [3]], [], [[4]]]
    assert values("x[0]", x=x) == [1, 2, 4]
    assert values("x[0][1]", x=x) == [2]
    assert values("sum(x)", x=x) == [6, 0, 4]
    assert values("len(x)", x=x) == [3, 0, 1]
    assert values("Length$(x[x > 1])", x=x) == [2, 0, 1]
    assert values("x[j > 1] * w", x=x, j=[[1, 2, 3], [], [4]], w=[10, 0, 100]) == [30, 400]
    assert scope(x=x).select({"v": "sum(x[0])"}, [], []).absent == 1


def test_per_event_functions():
    j = [[3.0, 9.0, 9.0, 1.0], [], [2.0]]
    assert values("argmax(j)", j=j) == [1, 0]
    assert values("j[argmin(j)]", j=j) == [1, 2]
    assert values("mean(j)", j=j) == [5.5, 2]
    assert values("prod(j)", j=j) == [243, 1, 2]
    assert values("index(j)", j=j) == [0, 1, 2, 3, 0]
    assert values("count(j)", j=j) == values("@j.size()", j=j) == [4, 0, 1]
    assert values("ak.sum(j[:, :2], axis=1)", j=j) == [12, 0, 2]


def test_masses_and_angles():
    rng = np.random.default_rng(1)
    pt, eta, phi = rng.uniform([[[5]], [[-2]], [[-3.14]]], [[[90]], [[2]], [[3.14]]], (3, 50, 2))
    muons = {"pt": pt.tolist(), "eta": eta.tolist(), "phi": phi.tolist()}
    d_eta, d_phi = eta[:, 0] - eta[:, 1], np.angle(np.exp(1j * (phi[:, 0] - phi[:, 1])))
    massless = np.sqrt(2 * pt.prod(axis=1) * (np.cosh(d_eta) - np.cos(d_phi)))
    pair = "invariant_mass(pt[0], eta[0], phi[0], 0, pt[1], eta[1], phi[1], 0)"
    for text, expected in {
        "invariant_mass(pt, eta, phi, 0)": massless,
        pair: massless,
        "ROOT::VecOps::InvariantMass(pt[:1], eta[:1], phi[:1], 4.5)": np.full(50, 4.5),
        "delta_phi(phi[0], phi[1])": d_phi,
        "deltaR(eta[0], phi[0], eta[1], phi[1])": np.hypot(d_eta, d_phi),
    }.items():
        np.testing.assert_allclose(values(text, **muons), expected, rtol=1e-9)


def test_only_events_that_no_cut_removes_count_as_lacking_an_object():
    events = scope(j=[[50.0], [], []], n=[1, 0, 0], met=[1, 1, 99])
    assert events.select({"v": "j[0]"}, [], []).absent == 2
    assert events.select({}, ["j[0] > 30 && met < 50"], []).absent == 1
    assert events.select({}, ["(j[0] > 30) & (n > 0)"], []).absent == 0


def test_selections_share_their_arrays_but_not_across_collections():
    branches = {"j": column([[1.0, 2.0], [3.0]], "f4"), "m": column([[4.0], [5.0, 6.0]])}
    events = Scope(branches | {"w": column([2, 3])}, range(2), {}, ["j", "j", "m"])
    first, second, third = (events.select({"v": v}, ["w > 2"], ["w", "w"]) for v in "jjm")
    assert first.columns["v"] is second.columns["v"]
    assert first.weight is second.weight
    assert not first.columns["v"].flags.writeable
    assert (third.columns["v"].tolist(), third.weight.tolist()) == ([5, 6], [9, 9])
    assert events.select({"v": "j"}, [], [], narrow=True).columns["v"].dtype == np.float32


@pytest.mark.parametrize(
    ("cut", "terms"),
    [
        ("a > 1 && (b || c) and !d", ["a > 1", "(b || c)", "!d"]),
        ("((a > 1) & (b < 2))", ["(a > 1)", "(b < 2)"]),
        ("(a && b) && x[a && b][0]", ["(a && b)", "x[a && b][0]"]),
        ("f & 4 && s == '&&'", ["f & 4", "s == '&&'"]),
        ("x[:, 0] > 1 and not android", ["x[:, 0] > 1", "not android"]),
        ("a && b || c", ["a && b || c"]),
        ("1 < a < 3", ["1 < a < 3"]),
    ],
)
def test_terms_of_a_cut(cut, terms):
    assert list(scope(a=[1]).terms(cut)) == terms


def test_a_formula_broadcasts_in_float64_and_pickles():
    formula = pickle.loads(pickle.dumps(Formula("a*erf(x)/gamma(sig.n) + (x > 1) + x*x - pi^2")))
    assert formula.names == ["a", "x", "sig.n"]
    x, a = np.array([0.1, 1, 2], "f4"), np.array([[1], [2]])
    wide = x.astype(float)
    expected = a * scipy.special.erf(wide) / 2 + (wide > 1) + wide * wide - np.pi**2
    np.testing.assert_allclose(formula({"a": a, "x": x, "sig.n": 3}), expected, rtol=1e-14)
    assert Formula("(x > 0) + (x > 0) - 2^-1 + 1/2")({"x": 1}) == 2


def test_a_formula_as_a_condition():
    condition = Formula("valid && z.interval[0] > 1 && test == 'pearson'")
    assert condition.names == ["valid", "z.interval[0]", "test"]
    known = {"valid": True, "test": "pearson"}
    assert condition(known | {"z.interval[0]": 2}) is np.True_
    assert condition(known | {"z.interval[0]": math.nan}) is np.False_
    with pytest.raises(HepfitError, match="has no value"):
        condition(known)
    with pytest.raises(HepfitError, match="no events or collections"):
        Formula("sum(x)")


def test_every_nist_formula(real_data):
    cases = json.loads((real_data / "nist" / "cases.json").read_text())
    functions = {name: getattr(np, name) for name in ("exp", "sin", "cos", "arctan", "pi")}
    rng = np.random.default_rng(1)
    for case in cases.values() if isinstance(cases, dict) else cases:
        formula = Formula(case.get("formula") or case["model"])
        point = {name: rng.uniform(1, 2, 5) for name in formula.names}
        expected = eval(formula.text, functions | point)  # noqa: S307
        np.testing.assert_allclose(formula(point), expected, rtol=1e-14)
