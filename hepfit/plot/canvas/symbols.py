"""Parameters as a paper writes them: ``sig.sigma`` as σ with the subscript "sig"."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping

from hepfit.core.errors import known_name
from hepfit.plot.canvas.labels import safe

_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta kappa lambda mu nu xi rho sigma tau phi chi psi "
    "omega Gamma Delta Lambda Sigma Omega"
)
_SYMBOLS = {name: rf"\{name}" for name in _GREEK.split()}
_SYMBOLS |= {"mean": r"\mu", "width": r"\Gamma", "yield": "N", "fraction": "f"}
_NAME = re.compile(r"(?:([A-Za-z0-9_.]+)\.)?([A-Za-z]+)(?:_?(\d+)|_([A-Za-z0-9]+))?")


def symbols(names: Iterable[str], chosen: Mapping[str, str] | None = None) -> dict[str, str]:
    """Each name's text on a plot: the ``chosen`` one, else a symbol unless two would share it."""
    found = {name: _symbol(name) for name in names}
    uses = Counter(found.values())
    texts = {name: symbol if uses[symbol] == 1 else safe(name) for name, symbol in found.items()}
    return texts | {name: safe(text) for name, text in (chosen or {}).items() if name in texts}


def _symbol(name: str) -> str:
    if not (match := _NAME.fullmatch(name)):
        return safe(name)
    part, word, number, suffix = match.groups()
    if word not in _SYMBOLS and len(word) > 1:
        if part is None:
            return safe(name)
        word = rf"\mathregular{{{word}}}"
    below = ",".join(filter(None, [number, suffix, part and part.replace(".", ",")]))
    below = below and r"_{\mathregular{" + below.replace("_", r"\_") + "}}"
    return f"${_SYMBOLS.get(word, word)}{below}$"


def pick(name: str | None, known: Iterable[str], what: str) -> str:
    """The name, checked; by default the first that is known."""
    names = list(known)
    return names[0] if name is None else known_name(name, names, what)
