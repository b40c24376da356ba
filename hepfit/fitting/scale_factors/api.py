"""The public function that measures a scale factor."""

from collections.abc import Mapping, Sequence
from typing import Any

from hepfit.core.errors import HepfitError, known_name
from hepfit.fitting.options import FitOptions, checked
from hepfit.fitting.scale_factors.flavour_templates import FlavourTemplates
from hepfit.fitting.scale_factors.measuring import Measuring
from hepfit.fitting.scale_factors.pass_fail import Categories
from hepfit.fitting.scale_factors.scale_factor_result import ScaleFactor
from hepfit.fitting.scale_factors.tag_and_probe import TagAndProbe


def scale_factor(
    data: Sequence[Any],
    simulation: Sequence[Any] | Mapping[str, Sequence[Any]] | None = None,
    *,
    model: Any = None,
    signal: str | None = None,
    fail_model: Mapping[str, Any] | None = None,
    shared: str | Sequence[str] | None = None,
    parameters: Mapping[str, Any] | None = None,
    counted: bool = False,
) -> ScaleFactor:
    """Measure a selection's efficiency in data, and its ratio to that in simulation.

    The passing and the failing entries are fitted together, with the signal's efficiency as a
    parameter. With a ``model`` this is tag and probe. Without one, each class of the simulation
    gives a template. For bins, variations and exports, use the block ``scale_factors`` of `run`.

    Args:
        data: Two histograms with the same bins, ``(passed, failed)``, of any kind that `fit` takes.
        simulation: For tag and probe, such a pair, or None for the efficiency in data alone. For
            templates, ``{class: (passed, failed)}``.
        model: ``{name: part}``, as in `fit`. The shape ``"simulation"`` is the simulation's own.
        signal: The part or class whose efficiency is measured; by default the first.
        fail_model: Parts that are different among the failing entries, by name.
        shared: The parameters that both categories have in common; by default the signal's shape.
        parameters: Settings as in `fit`. Those of one category begin with ``pass.`` or ``fail.``.
            With templates, each other class has a ``CLASS.scale_factor``, which may be constrained.
        counted: The simulation holds only signal: count it instead of fitting it.

    Returns:
        A `ScaleFactor`, whose ``data``, ``simulation`` and ``ratio`` each have a ``value``, an
        ``error`` and an ``interval``. If it is not ``valid``, ``status`` says why.

    Example:
        >>> def spectra(sample):
        ...     cuts = "probe_iso < 0.15", "probe_iso >= 0.15"
        ...     return [sample.histogram("mass", bins=60, range=(60, 120), cut=cut) for cut in cuts]
        >>> data = spectra(hf.Sample("pairs_data.root"))
        >>> simulation = spectra(hf.Sample("pairs_simulation.root", cut="is_z"))
        >>> round(hf.scale_factor(data, simulation, model=model, counted=True).ratio.value, 2)
        0.96
    """
    settings = checked(FitOptions, parameters=parameters).parameters
    method: TagAndProbe | FlavourTemplates
    if model is not None:
        names = [shared] if isinstance(shared, str) else shared
        method = TagAndProbe.of(
            model, signal, fail_model=fail_model, shared=names, parameters=settings
        )
        pairs = {} if simulation is None else {method.signal: simulation}
    elif not (isinstance(simulation, Mapping) and simulation):
        raise HepfitError("give a model, or the simulation as {class: (passed, failed)}")
    elif fail_model is not None or shared is not None:
        raise HepfitError("fail_model and shared go with a model; templates have no shape to share")
    else:
        pairs = dict(simulation)
        method = FlavourTemplates(known_name(signal or next(iter(pairs)), pairs, "class"), settings)
    simulated = {name: Categories.of(one, "the simulation") for name, one in pairs.items()}
    return Measuring(method, counted)(Categories.of(data, "the data"), simulated)._announced()
