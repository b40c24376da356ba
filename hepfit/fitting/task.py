"""A fit before it is made. Every kind of fit is one or more channels, and options."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from hepfit.core.errors import HepfitError, under
from hepfit.fitting.assembly import fit_observed
from hepfit.fitting.chaining import Borrowed, InvalidSource, Results
from hepfit.fitting.fit_result import Fit
from hepfit.fitting.inference.derived import shape_summaries
from hepfit.fitting.minimise.minimum import Minimum
from hepfit.fitting.minimise.parameters import given_values
from hepfit.fitting.minimise.refining import without_nodes
from hepfit.fitting.models import parameter_names
from hepfit.fitting.observations.channels import Channel, method_of, observe, variables_of
from hepfit.fitting.option_checks import flattened, given_for, in_channel, joint_names, signal_named
from hepfit.fitting.options import FitOptions
from hepfit.fitting.significance.signal_test import significance_of
from hepfit.fitting.significance.significance_result import FitSignificance
from hepfit.fitting.storing import stored_channel
from hepfit.fitting.variations import is_lost, without_lost


@dataclass(frozen=True)
class FitTask:
    """A channel holds data, a ``model`` and a region, under the public functions' keywords.

    ``shared`` is None unless the fit is simultaneous. ``results`` are those that options name.
    """

    channels: Mapping[str, Channel]
    options: FitOptions
    shared: Sequence[str] | None = None
    results: Results = field(default_factory=dict)
    is_brief: bool = False  # without the shapes' moments, which take as long as the fit

    @property
    def method(self) -> str:
        return " + ".join(dict.fromkeys(map(method_of, self.channels.values())))

    def with_data(self, changes: Mapping[str, Channel]) -> Self:
        """With some keys of its channels replaced."""
        channels = {key: {**own, **changes.get(key, {})} for key, own in self.channels.items()}
        return replace(self, channels=channels)

    def with_options(self, **changes: Any) -> Self:
        return replace(self, options=self.options.model_copy(update=changes))

    @property
    def own_names(self) -> dict[str, tuple[str, ...]]:
        """The parameters of each channel's model, without a look at the data."""
        found = {}
        for key, channel in self.channels.items():
            with self._in(key):
                found[key] = parameter_names(channel["model"], variables_of(channel))
        return found

    @property
    def parameter_names(self) -> list[str]:
        """What the fit calls the parameters of its models."""
        own = self.own_names
        return flattened(own if self.shared is None else joint_names(own, self.shared))

    def varying(self, nominal_names: Collection[str] | None = None) -> Self:
        """As a variation: without scans, and without settings for what its model lacks."""
        task = replace(self, is_brief=True).with_options(
            minos=False, profiles=False, contours=(), significance=None
        )
        if nominal_names is None:
            return task
        if self.shared is not None:
            left = flattened(self.own_names)
            gone = [name for name in nominal_names if name not in left]
            task = replace(
                task, shared=[one for one in self.shared if not is_lost(one, gone, left)]
            )
        return replace(
            task, options=without_lost(task.options, nominal_names, task.parameter_names)
        )

    def _in(self, key: str) -> AbstractContextManager[None]:
        return nullcontext() if self.shared is None else in_channel(key)

    def run(self, like: Fit | None = None) -> Fit:
        """Starts from the fit that it is ``like``. Bad input raises; a breakdown is invalid."""
        try:
            return self._fitted(like)
        except InvalidSource as error:
            return Fit.failure(self.method, str(error))
        except (ArithmeticError, np.linalg.LinAlgError) as error:
            return Fit.failure(self.method, f"a numerical error stopped the fit ({error})")

    def _fitted(self, like: Fit | None) -> Fit:
        # Models are built before their parameters are known, so patterns give them no values.
        named = {name: s for name, s in self.options.parameters.items() if "*" not in name}
        plain = FitOptions.model_construct(parameters=named)
        given = given_values(Borrowed.of(plain, named, self.results).settings)
        observed = {}
        for key, channel in self.channels.items():
            with self._in(key):
                observed[key] = observe(channel, given_for(key, given))
                term = observed[key].term
                if len(self.channels) > 1 and getattr(term, "estimated", False):
                    raise HepfitError("points need errors to be fitted together with other data")
        own = {key: list(one.term.model.names) for key, one in observed.items()}
        joint = None if self.shared is None else joint_names(own, self.shared)
        domains = [one.term.model.domain for one in observed.values()]
        borrowed = Borrowed.of(self.options, flattened(joint or own), self.results, domains)
        options = self.options.model_copy(update={"parameters": borrowed.settings})
        fit = fit_observed(observed, self.method, options, joint, borrowed, like)
        if fit._live is None:
            return fit
        with np.errstate(all="ignore"):
            shapes = {} if self.is_brief else shape_summaries(fit._live, joint is not None)
            stored = {
                key: stored_channel(
                    fit._live, key, observed[key].model, given_for(key, given), shown
                )
                for key, shown in fit.datasets.items()
            }
            significance = _significance(fit._live, options)
        pairs = tuple((*names, float(value)) for names, value in borrowed.correlations().items())
        update = {
            "shapes": shapes,
            "significance": significance,
            "stored": stored if all(stored.values()) else {},
            "constraint_correlations": pairs,
        }
        fit._live = without_nodes(fit._live)
        return fit.model_copy(update=update)


def _significance(found: Minimum, options: FitOptions) -> FitSignificance | None:
    if not (asked := options.significance):
        return None
    parameters = found.problem.parameters
    name = signal_named(asked.of, parameters.names, parameters.settings)
    with under("significance"):
        return significance_of(found, name, asked)
