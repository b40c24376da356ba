"""Methods of stored objects, such as ``p4.Pt()``, as expressions over their stored members."""

from collections.abc import Callable, Iterator
from functools import partial

from hepfit.core.errors import HepfitError, suggest
from hepfit.expr.nodes import Node, call, name, names_of, rewrite
from hepfit.expr.syntax import parse

# What TLorentzVector, ROOT::Math's vectors, TVector3 and Delphes's objects store. Four-vectors
# come first, since each holds a three-vector.
_LAYOUTS = [
    {"px": "fP.fX", "py": "fP.fY", "pz": "fP.fZ", "e": "fE"},
    {"px": "fX", "py": "fY", "pz": "fZ", "e": "fT"},
    {"px": "fX", "py": "fY", "pz": "fZ", "m": "fM"},
    {"pt": "fPt", "eta": "fEta", "phi": "fPhi", "m": "fM"},
    {"pt": "fPt", "eta": "fEta", "phi": "fPhi", "e": "fE"},
    {"px": "Px", "py": "Py", "pz": "Pz", "e": "E"},
    {"pt": "PT", "eta": "Eta", "phi": "Phi", "m": "Mass"},
    {"px": "fX", "py": "fY", "pz": "fZ"},
    {"pt": "fRho", "eta": "fEta", "phi": "fPhi"},
]
# Each quantity from the others. As in ROOT, a negative m² gives a negative mass.
_DERIVED = {
    "px": "pt * cos(phi)",
    "py": "pt * sin(phi)",
    "pz": "pt * sinh(eta)",
    "pt": "hypot(px, py)",
    "eta": "pz == 0 ? 0.0 : asinh(pz / pt)",
    "phi": "atan2(py, px)",
    "p": "hypot(pt, pz)",
    "theta": "atan2(pt, pz)",
    "costheta": "cos(theta)",
    "e": "sqrt(max(p**2 + m * abs(m), 0))",
    "m": "copysign(sqrt(abs(e**2 - p**2)), e**2 - p**2)",
    "m2": "m * abs(m)",
    "et": "pt == 0 ? 0.0 : e * pt / p",
    "mt": "copysign(sqrt(abs(e**2 - pz**2)), e**2 - pz**2)",
    "beta": "p / e",
    "rapidity": "0.5 * log((e + pz) / (e - pz))",
}
_SYNONYMS = {"x": "px", "y": "py", "z": "pz", "t": "e", "energy": "e", "mass": "m", "perp": "pt"}
_SYNONYMS |= {"pseudorapidity": "eta"}


def expanded(node: Node, is_known: Callable[[str], bool]) -> Node:
    """What a method means among the names that exist. Any other node stays as it is."""
    if node.operation != "method":
        return node
    owner, method = (str(part.value) for part in node.arguments)
    if method == "size":
        # A collection of objects is stored member by member.
        members = [f"{owner}.fUniqueID", *(next(iter(one.values())) for one in _layouts(owner))]
        return call("len", name(next(filter(is_known, members), owner)))
    wanted = _SYNONYMS.get(method.lower(), method.lower())
    if wanted != "mag" and wanted not in _DERIVED:
        known = suggest(method, ["size", *(one.capitalize() for one in _DERIVED)])
        raise HepfitError(f"unknown method {method}(){known}")
    for stored in _layouts(owner):
        is_four = len(stored) == 4
        own = wanted if wanted != "mag" else "m" if is_four else "p"
        found = _quantity(stored, name(own))
        # Only the members that it needs are read, so only those may decide.
        if all(one in stored.values() and is_known(one) for one in names_of(found)):
            return found
    raise HepfitError(f"'{owner}' is not a stored vector with the members that {method}() needs")


def _layouts(owner: str) -> Iterator[dict[str, str]]:
    for members in _LAYOUTS:
        for inside in ("", "fCoordinates."):
            yield {key: f"{owner}.{inside}{member}" for key, member in members.items()}


def _quantity(stored: dict[str, str], node: Node) -> Node:
    if node.operation != "name" or (node.value in ("e", "m") and len(stored) < 4):
        return node
    if node.value in stored:
        return name(stored[str(node.value)])
    return rewrite(parse(_DERIVED[str(node.value)]), partial(_quantity, stored))
