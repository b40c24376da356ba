"""Mistakes in a fit's options that need no data to be seen."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from hepfit.core.errors import HepfitError, suggest
from hepfit.fitting.inference.derived import Parts, derived_mistakes
from hepfit.fitting.minimise.parameters import Settings, all_names, setting_mistakes
from hepfit.fitting.options import FitOptions, ParameterOptions
from hepfit.fitting.patterns import chosen, own_name

SINGLE = "data"


@contextmanager
def in_channel(name: str) -> Iterator[None]:
    """Errors name the channel of a simultaneous fit that they are about."""
    try:
        yield
    except HepfitError as error:
        key = ("channels", name, *error.key)
        raise HepfitError(f"{name}: {error}", key=key, subject=error.subject) from error


def given_for(key: str, given: Mapping[str, float]) -> dict[str, float]:
    """The values for one model of a simultaneous fit, under that model's own names."""
    return {name.removeprefix(f"{key}."): value for name, value in given.items()}


def joint_names(own: Mapping[str, Sequence[str]], shared: Sequence[str]) -> dict[str, list[str]]:
    """In a simultaneous fit, a parameter that is not shared starts with its histogram's name."""
    known = flattened(own)
    common = [name for name in known if sum(name in names for names in own.values()) > 1]
    shared = chosen(shared, common or known, ("shared",))
    for name in shared:
        if name not in known:
            message = f"no model has a parameter '{name}' to share{suggest(name, known)}"
            raise HepfitError(message, key=("shared",))
        if len(owners := [key for key in own if name in own[key]]) == 1 < len(own):
            message = f"only '{owners[0]}' has a parameter '{name}', so nothing would be shared"
            raise HepfitError(
                f"{message}: give the parts the same name, or tie them", key=("shared",)
            )
    names = {key: [n if n in shared else f"{key}.{n}" for n in own[key]] for key in own}
    separate = [f"{key}.{name}" for key in own for name in own[key] if name not in shared]
    if clash := [name for name in separate if name in shared or separate.count(name) > 1]:
        raise HepfitError(f"'{clash[0]}' would name two parameters: rename a histogram or a part")
    return names


def flattened(names: Mapping[str, Sequence[str]]) -> list[str]:
    return list(dict.fromkeys(name for group in names.values() for name in group))


def signal_named(name: str, names: Sequence[str], settings: Settings) -> str:
    """The parameter that a significance tests: a part's yield, or the one of that name."""
    parts = [one.removesuffix(".yield") for one in names if one.endswith(".yield")]
    signal, key = f"{name}.yield" if name in parts else name, ("significance",)
    if signal not in names:
        hint = suggest(name, parts or names)
        if len(own := [part for part in parts if part.endswith(f".{name}")]) > 1:
            hint = f": name one of {', '.join(own)}, or tie their yields to one parameter"
        raise HepfitError(f"the fit has no part or parameter '{name}'{hint}", key=key)
    setting = settings.get(signal, ParameterOptions())
    if setting.fixed or setting.tied is not None or setting.constraint:
        advice = ": name the parameter that scales it" * (setting.tied is not None)
        raise HepfitError(f"'{signal}' is not free, so it has no significance{advice}", key=key)
    if not setting.bounds[0] <= 0 < setting.bounds[1]:
        raise HepfitError(f"the limits of '{signal}' must allow 0, which is tested", key=key)
    if own_name(signal) == "yield" and set(names) <= {
        n for n in names if n.startswith(signal[:-5])
    }:
        raise HepfitError("a significance needs a background beside the signal", key=key)
    return signal


def option_mistakes(
    model_names: Sequence[str], parts: Parts, options: FitOptions, outside: Sequence[str] = ()
) -> Iterator[HepfitError]:
    """``outside`` are the names of other results' numbers that derived formulas may use."""
    settings = options.parameters
    yield from setting_mistakes(model_names, settings)
    try:
        names = all_names(model_names, settings)
    except HepfitError:
        names = list(model_names)
    yield from derived_mistakes(options.derived, [*names, *outside], parts)
    held = [name for name, s in settings.items() if s.fixed or s.tied is not None]
    scans = {
        "minos": () if isinstance(options.minos, bool) else options.minos,
        "profiles": () if isinstance(options.profiles, bool) else options.profiles,
        "contours": [name for pair in options.contours for name in pair],
    }
    for option, scanned in scans.items():
        for name in scanned:
            if name not in names:
                message = f"the model has no parameter '{name}'{suggest(name, names)}"
                yield HepfitError(message, key=(option,))
            elif name in held:
                yield HepfitError(f"'{name}' is not free, so it cannot be scanned", key=(option,))
    if options.significance:
        try:
            signal_named(options.significance.of, names, settings)
        except HepfitError as error:
            yield error
    if any(first == second for first, second in options.contours):
        yield HepfitError("a contour needs two different parameters", key=("contours",))
