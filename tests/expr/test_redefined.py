"""Names with another meaning for one expression, as variations give them."""

import pytest

from hepfit.expr import redefined
from hepfit.expr.definitions import Resolver

DEFINE = {"pt": "pt / 1000", "shift": "0.1 * pt", "ht": "pt + met"}


@pytest.mark.parametrize(
    ("text", "names", "meant"),
    [
        ("ht", {"pt": "pt * 2"}, "pt / 1000 * 2 + met"),
        ("shift", {"pt": "pt + shift"}, "0.1 * (pt / 1000 + 0.1 * (pt / 1000))"),
        ("met", {"pt": "2", "met": "met + pt"}, "met + 2"),
        ("met", {"pt": "2"}, "met"),
        ("time (s)", {"time (s)": "`time (s)` * 2"}, "`time (s)` * 2"),
    ],
)
def test_all_that_depends_on_a_name_follows_it(text, names, meant):
    has = {"pt", "met", "time (s)"}.__contains__
    assert Resolver(DEFINE, has)(redefined(text, list(names.items()))) is Resolver({}, has)(meant)
