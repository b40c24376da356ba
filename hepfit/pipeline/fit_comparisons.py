"""The ``fit_comparisons`` block."""

from hepfit.config.fits import FitComparisonEntry
from hepfit.errors import HepfitError, known_name
from hepfit.fitting import api
from hepfit.fitting.result import FitComparison
from hepfit.pipeline.steps import Context, Steps, results_of

# Likelihoods compare only if they are of the very same numbers.
_DATA_KEYS = ("histogram", "points", "efficiency", "method", "range", "exclude")


def steps(entry: FitComparisonEntry, context: Context) -> Steps[FitComparison]:
    fits = context.config.fits
    for index, name in enumerate(entry.fits):
        key, first = ("fits", index), entry.fits[0]
        known_name(name, fits, "fit", key)
        if name in entry.fits[:index]:
            raise HepfitError(f"'{name}' is listed twice", key=key)
        for setting in _DATA_KEYS:
            if getattr(fits[name], setting) != getattr(fits[first], setting):
                message = f"'{name}' and '{first}' do not compare: they differ in '{setting}'"
                raise HepfitError(message, key=key)
    results = yield from results_of([("fits", name) for name in entry.fits])
    comparison: FitComparison = api.unannounced(api.compare_fits)(
        dict(zip(entry.fits, results, strict=True))
    )
    return comparison
