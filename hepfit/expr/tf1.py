"""ROOT's TF1 formulas, such as ``gaus(0) + pol2(3)``, as plain expressions."""

import re

from hepfit.core.errors import HepfitError

# Each predefined function, and what ROOT calls its parameters when it stands alone.
_GAUS, _LANDAU = ("Constant", "Mean", "Sigma"), ("Constant", "MPV", "Sigma")
_PREDEFINED = {
    "gaus": ("{0}*gaus({x}, {1}, {2})", _GAUS),
    "gausn": ("{0}*TMath::Gaus({x}, {1}, {2}, 1)", _GAUS),
    "landau": ("{0}*TMath::Landau({x}, {1}, {2})", _LANDAU),
    "landaun": ("{0}*TMath::Landau({x}, {1}, {2}, 1)", _LANDAU),
    "expo": ("exp({0} + {1}*{x})", ("Constant", "Slope")),
    "breitwigner": ("{0}*TMath::BreitWigner({x}, {1}, {2})", ("p0", "p1", "p2")),
}
_FUNCTION = re.compile(
    rf"(?<![\w.:`\[])({'|'.join(_PREDEFINED)}|pol\d\d?|cheb\d+|crystalballn?)\b"
    r"(?:\s*\(\s*(\d+)\s*\)|(?!\s*\())"
)
_PARAMETER = re.compile(r"(?<![\w\])`])(?<!\bin )\[\s*(\w+)\s*\]")


def from_tf1(text: str, x: str = "x") -> tuple[str, list[str]]:
    """The expression, and ROOT's numbered parameters in their order. Other text is unchanged.

    ``[0]`` becomes ``p0``, and ``[slope]`` becomes ``slope``.
    """
    if "++" in text:
        text = " + ".join(f"[{i}]*({term})" for i, term in enumerate(text.split("++")))
    numbers: set[int] = set()
    own_names: list[str] = []
    found = list(_FUNCTION.finditer(text))
    if sum(one[2] is None for one in found) > 1:
        raise HepfitError(
            "ROOT would give these functions the same parameters: give the number of each one's "
            "first parameter, as in gaus(0) + expo(3)",
            subject=text,
        )

    def function(match: re.Match[str]) -> str:
        template, names = _template(match[1], text)
        if match[0] == text.strip() and not int(match[2] or 0):
            own_names.extend(names)
            return template.format(*names, x=x)
        places = (f"[{int(match[2] or 0) + place}]" for place in range(len(names)))
        return f"({template.format(*places, x=x)})"

    def parameter(match: re.Match[str]) -> str:
        if number := re.fullmatch(r"p?([0-9]+)", match[1]):
            numbers.add(int(number[1]))
        return f"p{int(number[1])}" if number else match[1]

    plain = _FUNCTION.sub(function, text)
    if "isin" not in plain:  # whose brackets hold a list
        plain = _PARAMETER.sub(parameter, plain)
    if numbers:
        plain = re.sub(r"(?<![\w.])x\[0\]", x, plain)
    return plain, own_names or [f"p{number}" for number in sorted(numbers)]


def _template(function: str, text: str) -> tuple[str, tuple[str, ...]]:
    if function in _PREDEFINED:
        return _PREDEFINED[function]
    if not function.startswith("pol"):
        shape = "chebyshev" if function.startswith("cheb") else "crystal_ball"
        message = f"ROOT's {function} is not available: use the shape {shape}, as a part of its own"
        raise HepfitError(message, subject=text)
    powers = range(int(function[3:]) + 1)
    terms = (f"{{{power}}}" + f"*{{x}}^{power}" * bool(power) for power in powers)
    return " + ".join(terms), tuple(f"p{power}" for power in powers)
