"""Patterns such as ``sig.*``, which stand for several parameters."""

import re
from collections.abc import Collection, Iterable, Mapping

from hepfit.core.errors import HepfitError, KeyPath, suggest
from hepfit.fitting.options import ParameterOptions

POSITIONS = ("mean", "mpv", "location")


def own_name(name: str) -> str:
    """A parameter's name without those of its channel and its part."""
    return name.rpartition(".")[2]


def matches(pattern: str, names: Iterable[str]) -> dict[str, tuple[str, ...]]:
    """The names that match, each with what the stars stand for.

    A pattern is about shapes: it takes in a yield only if it spells out ``yield``.
    """
    regex = re.compile("(.*)".join(map(re.escape, pattern.split("*"))))
    return {
        name: found.groups()
        for name in names
        if (found := regex.fullmatch(name)) and (own_name(name) != "yield" or "yield" in pattern)
    }


def chosen(patterns: Iterable[str], names: Collection[str], key: KeyPath) -> list[str]:
    """With each pattern replaced by the names that match it. Plain names are left to check."""
    found = [_matching(one, names, key) if "*" in one else [one] for one in patterns]
    return list(dict.fromkeys(name for group in found for name in group))


def spelled_out(
    settings: Mapping[str, ParameterOptions], names: Collection[str]
) -> dict[str, ParameterOptions]:
    """A setting for each parameter. Its own outranks a pattern, and a later pattern an earlier."""
    found: dict[str, ParameterOptions] = {}
    for pattern in (key for key in settings if "*" in key):
        key, setting = ("parameters", pattern), settings[pattern]
        stars = _matching(pattern, names, key)
        if setting.tied is not None and _is_like(setting.tied, pattern, names):
            found |= _ties(setting.tied, stars, names, key)
        elif setting.parameter is not None and "*" in setting.parameter:
            if setting.parameter.count("*") != pattern.count("*"):
                message = f"the pattern '{setting.parameter}' needs as many * as '{pattern}'"
                raise HepfitError(message, key=(*key, "parameter"))
            for name, texts in stars.items():
                found[name] = setting.model_copy(
                    update={"parameter": _filled(setting.parameter, texts)}
                )
        else:
            found |= dict.fromkeys(stars, setting)
    return found | {name: setting for name, setting in settings.items() if "*" not in name}


def _matching(pattern: str, names: Collection[str], key: KeyPath) -> dict[str, tuple[str, ...]]:
    if not (found := matches(pattern, names)):
        raise HepfitError(f"no shape parameter matches '{pattern}'{suggest('', names)}", key=key)
    return found


def _is_like(tie: str, pattern: str, names: Collection[str]) -> bool:
    """Whether a tie is itself a pattern, and no product."""
    is_product = not (tie.startswith("*") or tie.endswith("*") or matches(tie, names))
    return tie.count("*") == pattern.count("*") and not is_product


def _ties(
    tie: str, stars: Mapping[str, tuple[str, ...]], names: Collection[str], key: KeyPath
) -> dict[str, ParameterOptions]:
    """A part that is tied as a whole to another keeps its own position, or they would be one."""
    others = {name: _filled(tie, texts) for name, texts in stars.items()}
    if not (found := {name: other for name, other in others.items() if other in names}):
        message = f"'{tie}' matches no parameter to tie to{suggest('', names)}"
        raise HepfitError(message, key=(*key, "tied"))
    is_whole = tie.endswith(".*")
    return {
        name: ParameterOptions(tied=other)
        for name, other in found.items()
        if not (is_whole and stars[name][-1] in POSITIONS and _are_neighbours(name, other))
    }


def _are_neighbours(name: str, other: str) -> bool:
    """Whether two parameters belong to parts of one channel's model."""
    return name.split(".")[:-2] == other.split(".")[:-2]


def _filled(pattern: str, texts: tuple[str, ...]) -> str:
    pieces = zip(pattern.split("*"), (*texts, ""), strict=True)
    return "".join(fixed + text for fixed, text in pieces)
