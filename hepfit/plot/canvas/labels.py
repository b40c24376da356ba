"""Users' labels (plain text, LaTeX between dollars, or ROOT's TLatex) as matplotlib text."""

import re
from functools import lru_cache

_DOLLAR = re.compile(r"(?<!\\)\$")
_TREE_FUNCTION = re.compile(
    r"\b(Sum|Length|Max|Min|MaxIf|MinIf|Alt|Entry|Entries|Iteration)\$(?!\\)"
)
_TLATEX_WORD = re.compile(r"(?:[^\s{}]|\{(?:[^{}]|\{[^{}]*\})*\})+")
_GREEK = (
    "alpha|beta|gamma|delta|varepsilon|epsilon|zeta|eta|theta|iota|kappa|lambda|mu|nu|xi|pi|rho|"
    "sigma|tau|upsilon|varphi|phi|chi|psi|omega"
)
_COMMAND = re.compile(
    rf"#((?i:{_GREEK})|bar|hat|tilde|vec|sqrt|frac|pm|mp|times|rightarrow|to|leq|geq|ell|it|bf)"
)


def safe(text: str) -> str:
    """A label or a name as matplotlib draws it. LaTeX that it cannot typeset is shown as typed."""
    translated = _translate(text)
    if _failure(translated):
        translated = _DOLLAR.sub(r"\\$", text)
    # A legend hides labels that start with an underscore.
    return rf"$\_${translated[1:]}" if translated.startswith("_") else translated


def axis_label(label: str, unit: str = "") -> str:
    return f"{safe(label)} [{safe(unit)}]" if unit else safe(label)


def label_problem(text: str) -> str | None:
    """Why this label cannot be typeset, if so."""
    if re.search(r"[\x00-\x09\x0b-\x1f]", text):
        return "the label holds a control character: in YAML, put LaTeX in 'single quotes'"
    failure = _failure(_translate(text))
    return failure and f"the label cannot be typeset: {failure}"


def _translate(text: str) -> str:
    if _TREE_FUNCTION.search(text) and not text.startswith("$"):
        return _DOLLAR.sub(r"\\$", text)
    parts = _DOLLAR.split(text)
    if len(parts) % 2 == 0:
        return r"\$".join(parts)
    parts[::2] = [_TLATEX_WORD.sub(_from_tlatex, part) for part in parts[::2]]
    for index in range(1, len(parts), 2):
        math = re.sub(r"\\([kMGT]?eV)\b", r"\\mathrm{\1}", parts[index])
        parts[index] = re.sub(r"(?<!\\)%", r"\\%", math)
    return "$".join(parts)


def _from_tlatex(match: re.Match[str]) -> str:
    word = match[0]
    if not (_COMMAND.search(word) or "_{" in word or "^{" in word):
        return word
    word = _COMMAND.sub(r"\\\1~", word).replace(" ", r"\ ").replace("~{", "{").replace("~", " ")
    word = re.sub(r"\\(it|bf)\{", r"\\math\1{", word)
    return r"$\mathregular{" + re.sub(r"([%#])", r"\\\1", word) + "}$"


@lru_cache(maxsize=1024)
def _failure(text: str) -> str | None:
    if not _DOLLAR.search(text):
        return None
    from matplotlib.mathtext import MathTextParser

    try:
        for line in text.splitlines():
            if len(_DOLLAR.findall(line)) % 2:
                return "a formula may not span lines"
            if _DOLLAR.search(line):
                MathTextParser("path").parse(line)
    except (ValueError, RecursionError) as error:
        return re.sub(r"^\w+Exception: |\s*\(at char.*", "", str(error).strip().splitlines()[-1])
    return None


def in_plural(label: str) -> str:
    is_jet = label.endswith("jet")
    return capitalised(label.replace("light-jet", "light jet")) + "s" if is_jet else label


def capitalised(text: str) -> str:
    """For the start of an axis title. Short names such as b or udsg stay as they are."""
    starts_with_word = text.startswith(("light", "signal", "background"))
    return text[0].upper() + text[1:] if starts_with_word else text
