"""The ``regressions`` block."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from hepfit.blocks.context import Context, Steps, read
from hepfit.blocks.regressions.entry import RegressionEntry
from hepfit.core.errors import under
from hepfit.core.ordered_histogram import MAX_BINS, shared_bins
from hepfit.data.request import Request, given
from hepfit.regression.api import judge
from hepfit.regression.residual_sums import (
    CELLS_PER_BIN,
    MAX_AGAINST_BINS,
    AgainstSums,
    ResidualSums,
)
from hepfit.regression.residuals_result import KINDS, Residuals


def regressions_steps(entry: RegressionEntry, context: Context) -> Steps[Residuals]:
    columns = entry.model_dump(include={"actual", "predicted", "sigma"}, exclude_none=True)
    request = partial(Request, cuts=given(entry.cut), weights=given(entry.weight))
    variations = len(context.variations_of([entry.sample]))

    def asked(start: "partial[Any]", own: Mapping[str, str], bins: int, most: int) -> Request:
        """Under a variation that changes it, a request has fewer cells."""
        if context.is_varied(entry.sample, request(None, own)):
            start = partial(start, shared_bins(variations * len(KINDS) * bins, most))
        return request(start, own)

    # A request for each variable, so that one which some events lack drops none elsewhere.
    requests: dict[str | None, Request] = {None: asked(partial(ResidualSums), columns, 1, MAX_BINS)}
    axes = {}
    for name, variable in entry.against.items():
        with under("against", name):
            axes[name] = variable.axis(MAX_AGAINST_BINS)
        start, own = partial(AgainstSums, axes[name].edges), columns | {"value": variable.value}
        requests[name] = asked(start, own, len(axes[name].centres), CELLS_PER_BIN)
    filled = yield from read({key: (entry.sample, one) for key, one in requests.items()})

    warnings = filled[None].warnings
    against = {name: (filled[name].sums, axis) for name, axis in axes.items()}
    for name in axes:
        new = (text for text in filled[name].warnings if text not in filled[None].warnings)
        warnings += tuple(f"against {name}: {text}" for text in new)
    return judge(filled[None].sums, against, entry.n_parameters, entry.label, entry.unit, warnings)
