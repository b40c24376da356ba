"""The ``fit_comparisons`` block."""

from hepfit.blocks.context import Context, Steps, results_of
from hepfit.blocks.fits.entry import FitComparisonEntry
from hepfit.core.errors import HepfitError
from hepfit.fitting import api
from hepfit.fitting.fit_result import FitComparison

# Likelihoods compare only if they are of the very same numbers.
_DATA_KEYS = ("histogram", "points", "efficiency", "curve", "method")


def steps(entry: FitComparisonEntry, context: Context) -> Steps[FitComparison]:
    fits = context.config.fits
    known = [name for name in entry.fits if name in fits]
    for index, name in enumerate(known):
        if name in known[:index]:
            raise HepfitError(f"'{name}' is listed twice", key=("fits",))
        for key in _DATA_KEYS:
            if getattr(fits[name], key) != getattr(fits[known[0]], key):
                message = f"'{known[0]}' and '{name}' cannot be compared: they differ in '{key}'"
                raise HepfitError(message, key=("fits",))
    results = yield from results_of([("fits", name) for name in entry.fits])
    comparison: FitComparison = api.unannounced(api.compare_fits)(
        dict(zip(entry.fits, results, strict=True))
    )
    return comparison
