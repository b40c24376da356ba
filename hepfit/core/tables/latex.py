"""Tables as LaTeX that pdflatex compiles without packages."""

import re
import unicodedata

from hepfit.core.tables.markup import Worded

_GREEK = (
    "αalpha βbeta γgamma δdelta εvarepsilon ζzeta ηeta θtheta ιiota κkappa λlambda μmu µmu νnu ξxi "
    "πpi ρrho σsigma τtau υupsilon φphi χchi ψpsi ωomega ΓGamma ΔDelta ΘTheta ΛLambda ΞXi ΠPi "
    "ΣSigma ΥUpsilon ΦPhi ΨPsi ΩOmega"
)
_SYMBOLS = (
    "±pm ×times ·cdot ≤leq ≥geq ≠neq ≈approx →rightarrow ∞infty √surd ⊗otimes ⊕oplus ℓell "
    "⟨langle ⟩rangle …ldots \\backslash ~sim"
)
_MATH = {item[0]: "\\" + item[1:] for item in f"{_GREEK} {_SYMBOLS}".split()}
_MATH |= {"−": "-", "′": "'", "<": "<", ">": ">", "|": "|", "{": r"\{", "}": r"\}"}
_MATH |= {mark: f"{{}}^{{{sign}}}" for mark, sign in zip("⁰¹²³⁴⁺⁻", "01234+-", strict=True)}
_TEXT = {sign: "\\" + sign for sign in "#$%&_"}
_TEXT |= {"^": r"\^{}", '"': "''", "–": "--", "—": "---", "’": "'", "\xa0": "~"}
# These would start a ligature, or an option of the line break before them.
_TEXT |= {sign: f"{{{sign}}}" for sign in "[*`"}
_ACCENTS = set("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327")

_NUMBER = r"-?[\d.]+|∞"
_MEASUREMENT = re.compile(
    rf"(?P<bound>[<>] )?\(?(?P<value>{_NUMBER})"
    rf"(?: ± (?P<error>{_NUMBER})| \+(?P<up>{_NUMBER}) −(?P<down>{_NUMBER}))?"
    r"\)?(?:e(?P<exponent>[-+]?\d+))?"
)


def as_latex(table: Worded) -> str:
    def line(cells: list[str]) -> str:
        pairs = zip(cells, table.is_text, strict=True)
        return " & ".join(escape(c) if is_text else _number(c) for c, is_text in pairs) + r" \\"

    caption = ". ".join(escape(text.rstrip(".")) for text in [table.title, *table.notes] if text)
    layout = "".join("l" if is_text else "r" for is_text in table.is_text) or "l"
    lines = [
        r"\begin{table}[htbp]",
        r"\centering",
        r"\renewcommand{\arraystretch}{1.2}",
        rf"\caption{{{caption}.}}",
        rf"\begin{{tabular}}{{{layout}}}",
        r"\hline",
        " & ".join(map(escape, table.columns)) + r" \\",
        r"\hline",
        *map(line, table.rows),
        r"\hline",
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def escape(text: str) -> str:
    """Text that LaTeX prints as it reads. A character that it cannot print is given by number."""
    return "".join(map(_character, unicodedata.normalize("NFC", text.replace("--", "-\0-"))))


def _character(sign: str) -> str:
    if sign == "\0":
        return "{}"
    if sign in _MATH:
        return f"${_MATH[sign]}$"
    base, *marks = list(unicodedata.normalize("NFD", sign))
    is_latin = sign <= "ž" and base.isascii() and set(marks) <= _ACCENTS
    return _TEXT.get(sign, sign if is_latin or sign in "ßøØæÆłŁ°" else f"U+{ord(sign):04X}")


def _number(text: str) -> str:
    if not (found := _MEASUREMENT.fullmatch(text)):
        return escape(text)
    math = found["value"]
    if found["error"]:
        math += rf" \pm {found['error']}"
    elif found["up"]:
        math += f"^{{+{found['up']}}}_{{-{found['down']}}}"
    if found["exponent"]:
        mantissa = f"({math})" if text.startswith("(") else math
        math = rf"{mantissa} \times 10^{{{int(found['exponent'])}}}"
    return "$" + (found["bound"] or "") + math.replace("∞", r"\infty") + "$"
