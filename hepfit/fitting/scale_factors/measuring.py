"""From the passing and failing entries of data and simulation to a scale factor."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from functools import partial

from hepfit.core.errors import HepfitError
from hepfit.fitting.scale_factors.flavour_templates import FlavourTemplates
from hepfit.fitting.scale_factors.measured import UNMEASURED
from hepfit.fitting.scale_factors.pass_fail import Categories, Outcome
from hepfit.fitting.scale_factors.scale_factor_result import ScaleFactor
from hepfit.fitting.scale_factors.tag_and_probe import TagAndProbe


@dataclass(frozen=True)
class Measuring:
    """``counted`` says that the simulation holds only signal, so that it needs no fit.

    Without ``scan``, as for a variation, no profile likelihood is traced. ``known`` keeps the fits
    that were made, for the variations that leave them as they are.
    """

    method: TagAndProbe | FlavourTemplates
    counted: bool = False
    scan: bool = True
    known: dict[Hashable, Outcome] = field(default_factory=dict)

    def __call__(
        self,
        data: Categories,
        simulation: Mapping[str, Categories],
        inclusive: ScaleFactor | None = None,
    ) -> ScaleFactor:
        """``simulation`` is by class; tag and probe has at most one, under its signal's name."""
        method, signal = self.method, simulation.get(self.method.signal)
        like = inclusive.fits if inclusive else {}
        if isinstance(method, FlavourTemplates):
            inputs, is_counted = [data, *simulation.values()], True
            fit = partial(method.measure, data, simulation)
        else:
            is_counted = self.counted or method.takes_simulated_shape
            inputs = [data, signal] if signal and method.takes_simulated_shape else [data]
            fit = partial(method.measure, data, signal, like.get("data"))
        found = {"data": self._once(fit, inputs, inclusive is None)}
        if signal is not None and is_counted:
            efficiency = signal.counted(data.passed.edges)
            trouble = "there is no signal in the range of the fit" * (efficiency is UNMEASURED)
            found["simulation"] = Outcome(efficiency, trouble=trouble)
        elif signal is not None and isinstance(method, TagAndProbe):
            fit = partial(method.measure, signal, None, like.get("simulation"))
            found["simulation"] = self._once(fit, [signal], inclusive is None)
        return ScaleFactor.of(found, method.signal, is_inclusive=inclusive is None)

    def _once(
        self, fit: Callable[[bool], Outcome], inputs: list[Categories], is_inclusive: bool
    ) -> Outcome:
        """A mistake in the settings is raised by the inclusive fit; in a bin it spoils the bin."""
        histograms = [one for pair in inputs for one in pair]
        contents = (own.tobytes() for one in histograms for own in (one.edges, *one.with_flow()))
        if (
            key := (repr(self.method), *map(id, self.method.results.values()), *contents)
        ) not in self.known:
            try:
                self.known[key] = fit(self.scan)
            except HepfitError as error:
                if error.key and is_inclusive:
                    raise
                self.known[key] = Outcome(UNMEASURED, trouble=str(error))
        return self.known[key]
