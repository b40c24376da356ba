"""Operations between collections, and which entries a correction gets to see."""

import awkward as ak
import numpy as np
import pytest

from hepfit.core.errors import HepfitError
from hepfit.data.readers.columns import from_awkward
from hepfit.expr import Scope
from hepfit.expr.calls import ExternalFunction


def scope_of(events, **functions):
    events = ak.Array(events)
    columns = {name: from_awkward(name, events[name]) for name in events.fields}
    return Scope(columns, range(len(events)), {}, (), functions)


def values(events, text):
    return scope_of(events).select({"v": text}, [], []).columns["v"].tolist()


def test_distances_and_order_equal_awkwards():
    random, events = np.random.default_rng(1), {}
    for kind, mean in {"j": 3, "m": 1}.items():
        counts = random.poisson(mean, 300)
        for name in ("eta", "phi"):
            events[f"{kind}_{name}"] = ak.unflatten(random.uniform(-3, 3, counts.sum()), counts)
    eta, phi = (
        ak.unzip(ak.cartesian([events[f"j_{x}"], events[f"m_{x}"]], nested=True))
        for x in ("eta", "phi")
    )
    distance = np.hypot(eta[0] - eta[1], (phi[0] - phi[1] + np.pi) % (2 * np.pi) - np.pi)
    least, place = ak.fill_none(ak.min(distance, axis=2), np.inf), ak.argmin(distance, axis=2)
    both, rounded = "j_eta, j_phi, m_eta, m_phi", np.floor(events["j_eta"])
    for text, wanted in {
        f"min_delta_r({both})": least,
        f"nearest({both})": ak.fill_none(place, -1),
        f"nearest({both}, 1.5)": ak.where(least < 1.5, ak.fill_none(place, -1), -1),
        f"m_eta[nearest({both})]": events["m_eta"][place],
        "min_delta_r(j_eta[1], j_phi[1], m_eta, m_phi)": least[:, 1:2],
        "argsort(floor(j_eta))": ak.argsort(rounded, stable=True),
        "j_phi[argsort(-j_eta)][0]": events["j_phi"][ak.argmax(events["j_eta"], 1, keepdims=True)],
    }.items():
        assert values(events, text) == pytest.approx(ak.flatten(wanted, axis=None).tolist()), text


def test_nan_is_sorted_last_and_matches_nothing():
    events = {"a": [[np.nan, 2.0, 1.0]], "b": [[1.0, 2.5]]}
    assert values(events, "argsort(a)") == [2, 1, 0]
    assert values(events, "nearest(a, 0, b, 0)") == [-1, 1, 0]
    with pytest.raises(HepfitError, match="use delta_r"):
        values(events, "min_delta_r(a, 0, b[0], 0)")


EVENTS = {"x": [1, 2, 3], "j": [[10, 11], [], [30, 31, 32]]}


@pytest.mark.parametrize(
    ("value", "cut", "wanted"),
    [
        ("f(x)", "x != 2", [1, 3]),
        ("f(x)", "j > 30", [3]),
        ("f(j)", "x > 1 && j != 31", [30, 32]),
        ("x", "x > 1 && f(x) > 2", [2, 3]),
        ("x > 1 || f(x) > 2", "1", [1]),
        ("j > 30 ? f(j) : x < 2 ? f(-j) : 0", "1", [31, 32, -10, -11]),
        ("prod(f(j)[j > 10])", "1", [11, 30, 31, 32]),
        ("prod(f(j))", "j == 31", [30, 31, 32]),
        ("f(j)[1]", "x > 1", [31]),
        ("alt(j[0], f(x))", "1", [2]),
        ("j[f(j) > 30]", "x > 1", [30, 31, 32]),
        ("f(j[2]) + f(j[2])", "1", [32]),
        ("min_delta_r(j, 0, f(j), 0)", "j == 10", [10, 11]),
    ],
)
def test_a_function_sees_each_entry_that_reaches_it_once(value, cut, wanted):
    seen = []

    def same(values):
        seen.extend(values.tolist())
        return values

    found = (
        scope_of(EVENTS, f=ExternalFunction(None, same))
        .select({"v": value}, [cut], [])
        .columns["v"]
    )
    assert seen == wanted
    plain = scope_of(EVENTS).select({"v": value.replace("f(", "(")}, [cut.replace("f(", "(")], [])
    assert found.tolist() == plain.columns["v"].tolist()


def test_lists_filtered_by_a_function_still_meet():
    scope = scope_of(EVENTS, f=ExternalFunction(None, lambda j: j % 2 == 0, bool))
    columns = {"v": "x > 1 ? j[f(j)] : -j[f(j)]", "w": "j[f(j)]"}
    found = scope.select(columns, ["x != 2", "j[f(j)] < 32"], []).columns
    assert (found["v"].tolist(), found["w"].tolist()) == ([-10, 30], [10, 30])
