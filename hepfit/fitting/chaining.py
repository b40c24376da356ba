"""What a fit takes from other results: parameters, and numbers for its derived values."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np

from hepfit.core.errors import HepfitError, KeyPath, known_name, suggest
from hepfit.core.result_paths import measured_at
from hepfit.core.results import Floats
from hepfit.fitting.fit_result import Fit
from hepfit.fitting.minimise.parameters import parsed
from hepfit.fitting.models import Domain
from hepfit.fitting.options import FitOptions, ParameterOptions
from hepfit.fitting.patterns import spelled_out

Results = Mapping[str, Any]


class Number(NamedTuple):
    """A number of another result: that result's name, and its own name there."""

    result: str
    name: str


class InvalidSource(Exception):
    """A result that a fit needs is invalid. The message says which, and why."""


def source_of(name: str, results: Collection[str]) -> str:
    """The result that ``from`` names. In a run, the fits are called ``fits.NAME``."""
    return name if name in results else f"fits.{name}"


def counterparts(
    settings: Mapping[str, ParameterOptions],
    names: Collection[str],
    offered: Mapping[str, Collection[str]],
) -> dict[str, Number]:
    """What each parameter with a ``from`` is called in that fit, given what each fit offers.

    A pattern passes over the parameters that the other fit lacks, unless it lacks them all.
    """
    found, spelled = dict[str, Number](), spelled_out(settings, names)
    for name, setting in spelled.items():
        if setting.source is not None and setting.source in offered:
            key = ("parameters", name)
            own = _counterpart(setting.parameter or name, offered[setting.source], key)
            found |= {name: Number(setting.source, own)} if own else {}
    for stated, setting in settings.items():
        if setting.source is not None and setting.source in offered:
            known, covered = offered[setting.source], spelled_out({stated: setting}, names)
            wanted = [one.parameter or name for name, one in covered.items()]
            if not any(_counterpart(name, known, ("parameters", stated)) for name in wanted):
                raise HepfitError(
                    f"'{setting.source}' has no parameter '{wanted[0]}'"
                    f"{suggest(wanted[0], known)} (`parameter` gives another name)",
                    key=("parameters", stated),
                )
    return found


def _counterpart(name: str, known: Collection[str], key: KeyPath) -> str | None:
    """The same name; or else the same with or without a channel's or a part's name in front."""
    if name in known:
        return name
    shorter = [other for other in known if name.endswith(f".{other}")]
    longer = [other for other in known if other.endswith(f".{name}")]
    if not shorter and len(longer) > 1:
        message = f"'{name}' could be {' or '.join(longer)} of the other fit: give `parameter`"
        raise HepfitError(message, key=key)
    return max(shorter or longer, key=len, default=None)


def outside_names(options: FitOptions) -> Iterator[tuple[str, KeyPath]]:
    """The names in the derived formulas that may be those of other results' numbers."""
    for name, quantity in options.derived.items():
        if isinstance(quantity, str):
            names = parsed(quantity, key := ("derived", name)).names
            yield from ((used, key) for used in names if "." in used)


def owner_of(name: str, results: Collection[str]) -> str | None:
    """The result whose name this one starts with."""
    return max((one for one in results if name.startswith(f"{one}.")), key=len, default=None)


def fitted_name(path: str, known: Collection[str]) -> str | None:
    """The parameter or derived value at a path within a fit, with or without the words around."""
    bare = path.removeprefix("parameters.").removeprefix("derived.")
    return next((name for name in (path, bare, bare.removesuffix(".value")) if name in known), None)


@dataclass(frozen=True)
class Borrowed:
    """``settings`` have each ``from`` replaced by what it gives, as listed in ``taken``.

    ``named`` are the numbers in derived formulas.
    """

    settings: Mapping[str, ParameterOptions]
    taken: Mapping[str, Number] = field(default_factory=dict)
    named: Mapping[str, Number] = field(default_factory=dict)
    results: Results = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        options: FitOptions,
        names: Collection[str],
        results: Results,
        domains: Collection[Domain] = (),
    ) -> Self:
        """``domains`` are the ranges of this fit.

        Under a variation of another fit's range, its yields are those over its nominal range. Only
        a fit that has the varied range too takes its parameters from them as they are.
        """
        sources, as_fitted = {}, {}
        fitted, results = results, {name: _converted(one) for name, one in results.items()}
        for name, setting in options.parameters.items():
            if (source := setting.source) is not None:
                key: KeyPath = ("parameters", name, "from")
                own = source_of(source, results)
                own = own if own in results else known_name(source, results, "fit", key)
                sources[source] = as_fitted[source] = results[own]
                if fitted[own] is not results[own] and _domains(fitted[own]) & set(domains):
                    as_fitted[source] = fitted[own]
                if not isinstance(sources[source], Fit):
                    raise HepfitError(
                        f"'{source}' is not a fit, so parameters cannot be taken from it", key=key
                    )
                _refuse_invalid(sources[source], source, name)
        offered = {name: fit.estimates() for name, fit in sources.items()}
        taken = counterparts(options.parameters, names, offered)
        settings = {
            name: _setting(name, setting, as_fitted[taken[name].result], taken[name])
            if name in taken
            else setting
            for name, setting in spelled_out(options.parameters, names).items()
            if name in taken or setting.source is None
        }
        named = {}
        for name, key in outside_names(options):
            if name not in names and (owner := owner_of(name, results)):
                _refuse_invalid(result := results[owner], owner, str(key[1]))
                path = name.removeprefix(f"{owner}.")
                own_name = (
                    fitted_name(path, result.estimates()) if isinstance(result, Fit) else None
                )
                named[name] = Number(owner, own_name or path)
        return cls(settings, taken, named, {**results, **sources})

    def values(self) -> dict[str, float]:
        """Of the numbers that derived formulas name."""
        return {name: self._measured(number)[0] for name, number in self.named.items()}

    def covariance(self, numbers: Sequence[Number]) -> Floats:
        """Numbers of one fit are correlated as they are there. All others are independent."""
        matrix = np.zeros((len(numbers), len(numbers)))
        for i, j in np.ndindex(matrix.shape):
            one, other = numbers[i], numbers[j]
            if (result := self.results[one.result]) is self.results[other.result]:
                if one.name == other.name:
                    matrix[i, j] = self._measured(one)[1] ** 2
                elif (
                    isinstance(result, Fit) and {one.name, other.name} <= result.estimates().keys()
                ):
                    matrix[i, j] = result.covariance_of([one.name, other.name])[0, 1]
        return matrix

    @property
    def constrained(self) -> dict[str, Number]:
        return {name: one for name, one in self.taken.items() if self.settings[name].constraint}

    def correlations(self) -> dict[tuple[str, str], float]:
        """Between the constraints that were taken, by the names of this fit's parameters."""
        names = list(self.constrained)
        covariance = self.covariance(list(self.constrained.values()))
        matrix = covariance / np.sqrt(np.outer(*[np.diag(covariance)] * 2))
        if names and not np.linalg.eigvalsh(matrix)[0] > 1e-10:
            raise HepfitError(
                f"{', '.join(names)} are not independent in the fit that they come from, so they "
                "cannot all be constrained: constrain some, and tie the others to those",
                key=("parameters",),
            )
        return {(names[i], names[j]): value for (i, j), value in np.ndenumerate(matrix)}

    def warnings(self, fit: Fit) -> Iterator[str]:
        """Where what was taken does not mean here what it did there."""
        for name, number in self.constrained.items():
            there = self.results[number.result].parameters.get(number.name)
            if there and there.at_limit:
                yield (
                    f"{number.name} is at its limit in '{number.result}', so its error makes a "
                    f"poor constraint on {name}: fix it"
                )
        for name, number in self.taken.items():
            if self.settings[name].fixed or name in self.constrained:
                here, there = (
                    _basis_of(one, own)
                    for one, own in ((fit, name), (self.results[number.result], number.name))
                )
                if here and there and here != there:
                    yield (
                        f"{name} is a coefficient of a polynomial whose range or kind is not that "
                        f"in '{number.result}', so it gives another shape: use the same range, "
                        "with `exclude`"
                    )
        for source in dict.fromkeys(
            n.result for n in (*self.constrained.values(), *self.named.values())
        ):
            if isinstance(other := self.results[source], Fit) and _share_data(fit, other):
                yield (
                    f"'{source}' is a fit to the same data, but its numbers are taken as "
                    "independent of this fit's, so the errors that involve them are wrong"
                )

    def _measured(self, number: Number) -> tuple[float, float]:
        result = self.results[number.result]
        if isinstance(result, Fit) and (found := result.estimates().get(number.name)):
            return found.value, found.error
        try:
            return measured_at(number.name, result)
        except HepfitError as error:
            raise HepfitError(f"{number.result}.{error}", key=("derived",)) from error


def _converted(result: Any) -> Any:
    return result._converted or result if isinstance(result, Fit) else result


def _domains(fit: Fit) -> set[Domain]:
    return {term.model.domain for term in fit._live.problem.terms.values()}


def _refuse_invalid(result: Any, source: str, user: str) -> None:
    if not getattr(result, "valid", True):
        why = f" ({result.warnings[0]})" if result.warnings else ""
        raise InvalidSource(f"{user} needs '{source}', which is invalid{why}")


def _setting(name: str, asked: ParameterOptions, fit: Fit, number: Number) -> ParameterOptions:
    """What was fixed in the other fit has no error to constrain with, and stays fixed."""
    found, (low, high) = fit.estimates()[number.name], asked.bounds
    if not math.isfinite(found.value + found.error):
        raise InvalidSource(f"{name} needs {number.name} of '{number.result}', which is undefined")
    if not low <= found.value <= high:
        message = f"'{number.result}' gives {found.value:g}, outside the limits {[low, high]}"
        raise HepfitError(message, key=("parameters", name, "limits"))
    is_fixed = asked.use == "fixed" or found.error == 0
    is_constraint = asked.use == "constraint" and not is_fixed
    return ParameterOptions(
        value=found.value,
        fixed=is_fixed,
        limits=asked.limits,
        constraint=(found.value, found.error) if is_constraint else None,
    )


def _basis_of(fit: Fit, name: str) -> Any:
    """What a parameter refers to, if it is a polynomial's coefficient and the model is known."""
    if fit._live is None and not fit.stored:
        return None
    problem = fit._minimum().problem
    for key, term in problem.terms.items():
        for part in term.model.parts:
            own = problem.columns[key][part.at][part.has_yield :]
            if name in (problem.parameters.names[column] for column in own):
                return part.basis
    return None


def _share_data(fit: Fit, other: Fit) -> bool:
    for mine in fit.datasets.values():
        for theirs in other.datasets.values():
            _, here, there = np.intersect1d(mine.x, theirs.x, return_indices=True)
            both = (mine.used[here] > 0) & (theirs.used[there] > 0)
            y = mine.y[here][both]
            if np.count_nonzero(y) >= 8 and np.array_equal(y, theirs.y[there][both]):
                return True
    return False
