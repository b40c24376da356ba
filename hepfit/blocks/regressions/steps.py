"""The ``regressions`` block."""

from functools import partial

from hepfit.blocks.context import Context, Steps, read
from hepfit.blocks.regressions.entry import RegressionEntry
from hepfit.core.errors import under
from hepfit.data.request import Request, given
from hepfit.regression.api import judge
from hepfit.regression.residual_sums import MAX_AGAINST_BINS, AgainstSums, ResidualSums
from hepfit.regression.residuals_result import Residuals


def regressions_steps(entry: RegressionEntry, context: Context) -> Steps[Residuals]:
    columns = entry.model_dump(include={"actual", "predicted", "sigma"}, exclude_none=True)
    request = partial(Request, cuts=given(entry.cut), weights=given(entry.weight))
    # A request for each variable, so that one which some events lack drops none elsewhere.
    requests: dict[str | None, Request] = {None: request(ResidualSums, columns)}
    axes = {}
    for name, variable in entry.against.items():
        with under("against", name):
            axes[name] = variable.axis(MAX_AGAINST_BINS)
        start = partial(AgainstSums, axes[name].edges)
        requests[name] = request(start, columns | {"value": variable.value})
    filled = yield from read({key: (entry.sample, asked) for key, asked in requests.items()})

    warnings = filled[None].warnings
    against = {name: (filled[name].sums, axis) for name, axis in axes.items()}
    for name in axes:
        own = (text for text in filled[name].warnings if text not in filled[None].warnings)
        warnings += tuple(f"against {name}: {text}" for text in own)
    return judge(filled[None].sums, against, entry.n_parameters, entry.label, entry.unit, warnings)
