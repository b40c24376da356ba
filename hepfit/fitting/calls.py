"""From the arguments of a public function to its fit, repeated in bins and under variations."""

from collections.abc import Iterator, Mapping
from typing import Any

from hepfit.core.errors import HepfitError, suggest
from hepfit.core.histogram import Histogram
from hepfit.fitting.against import fit_against
from hepfit.fitting.fit_result import Fit
from hepfit.fitting.observations.channels import kind_of
from hepfit.fitting.option_checks import SINGLE, in_channel
from hepfit.fitting.options import FitOptions, checked
from hepfit.fitting.slicing import sliced
from hepfit.fitting.task import FitTask
from hepfit.fitting.variations import changed, varied_fits, with_variations

_NOT_OF_A_CHANNEL = (*FitOptions.model_fields, "results", "against", "variations")


def fit_from(arguments: Mapping[str, Any]) -> Fit:
    task, own = _task(arguments), arguments["variations"] or {}
    nominal = _fitted(task, arguments.get("against"), None)
    if not isinstance(own, Mapping):
        raise HepfitError("give the variations as {name: {argument: value}}")
    varied = {}
    for name in dict.fromkeys([*_variations_in(arguments), *own]):
        try:
            stated = changed(arguments, own[name]) if name in own else arguments
            for key in stated.keys() - arguments.keys():
                raise HepfitError(f"the fit has no argument '{key}'{suggest(key, arguments)}")
            again = _task(_under(name, stated)).varying(task.parameter_names)
            varied[str(name)] = _fitted(again, arguments.get("against"), nominal)
        except HepfitError as error:
            raise HepfitError(f"in variation '{name}': {error}", key=error.key) from error
    return with_variations(nominal, varied) if varied else nominal


def _fitted(task: FitTask, against: Any, nominal: Fit | None) -> Fit:
    if against is None:
        return task.run(nominal)
    task, cells = sliced(task, against)
    fit = task.run(nominal)
    found = {name: fit_against(task, fit, name, own) for name, own in cells.items()}
    return fit.model_copy(update={"against": found})


def _task(arguments: Mapping[str, Any]) -> FitTask:
    results = dict(arguments["results"] or {})
    stated = {name: arguments.get(name) for name in FitOptions.model_fields}
    if isinstance(settings := stated["parameters"], Mapping):
        stated["parameters"] = {name: _by_name(own, results) for name, own in settings.items()}
    options = checked(FitOptions, **stated)
    if "channels" not in arguments:
        channel = {key: value for key, value in arguments.items() if key not in _NOT_OF_A_CHANNEL}
        return FitTask({SINGLE: channel}, options, None, results)
    if not isinstance(arguments["channels"], Mapping) or not arguments["channels"]:
        raise HepfitError("give the channels as {name: {'histogram': ..., 'model': ...}}")
    channels = {}
    for name, own in arguments["channels"].items():
        with in_channel(name):
            is_binned = kind_of(own) == ("histogram",)
        channels[str(name)] = {"method": arguments["method"], **own} if is_binned else own
    shared = arguments["shared"]
    return FitTask(channels, options, [shared] if isinstance(shared, str) else shared, results)


def _by_name(setting: Any, results: dict[str, Any]) -> Any:
    """A parameter's setting, with the fit that it comes from entered among the ``results``."""
    if not isinstance(setting, Mapping) or not isinstance(source := setting.get("from"), Fit):
        return setting
    unnamed = f"other fit {len(results) + 1}" if results else "other fit"
    name = next((name for name, known in results.items() if known is source), unnamed)
    results[name] = source
    return {**setting, "from": name}


def _varied(value: Any) -> Mapping[str, Any]:
    if isinstance(value, Fit):
        return varied_fits(value)
    return value.variations if isinstance(value, Histogram) else {}


def _variations_in(value: Any) -> Iterator[str]:
    """Those of the histograms and fits anywhere among the arguments."""
    yield from _varied(value)
    for item in value.values() if isinstance(value, dict) else ():
        yield from _variations_in(item)


def _under(variation: str, value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _under(variation, item) for key, item in value.items()}
    return _varied(value).get(variation, value)
