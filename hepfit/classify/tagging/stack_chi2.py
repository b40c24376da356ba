"""The χ² test of data against a sum of simulated samples, each with its own statistics."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from hepfit.core.barlow_beeston import balanced
from hepfit.core.histogram import Histogram
from hepfit.core.merged_bins import MERGE_UNTIL, group_covariance, group_sums, merged_groups
from hepfit.core.results import Floats
from hepfit.core.weight_scales import as_entries


def chi2_test(
    data: Histogram,
    samples: Sequence[Histogram],
    systematic: Floats | None = None,
    normalised_to_data: bool = False,
) -> tuple[float, int]:
    """χ² and ndof, for ``samples`` that are scaled as in the stack.

    ``systematic`` is a covariance (bins, bins) of their sum. The statistical variances are those
    of the means that Barlow and Beeston's likelihood gives the data and each sample. So a bin that
    a sample of heavy events happened to miss is not taken to be known precisely.
    """
    samples = [sample for sample in samples if sample.variances.any()]
    counted = [as_entries(one.values, one.variances) for one in (data, *samples)]
    entries, weights = np.array(counted).swapaxes(0, 1)
    expected = np.sum([sample.values for sample in samples], axis=0)
    # What each histogram holds beyond entries × weight does not fluctuate.
    steady = np.array([one.values for one in (data, *samples)]) - entries * weights
    pairs = [one.pairs.in_bins(data.edges) if one.pairs else None for one in (data, *samples)]
    alone = np.array([one.variances for one in (data, *samples)])
    # Entries that share an event and a bin count as one when bins are merged.
    together = sum(own.diagonal.sum() for own in pairs if own) / alone.sum()
    least = MERGE_UNTIL * max(1 + together, 1)
    factor, shift = 1.0, np.zeros(len(expected))
    # The means depend on the systematic shift and the normalisation that fit best, and so in turn.
    for _ in range(1 if systematic is None and not normalised_to_data else 4):
        factors = np.r_[-1, np.full(len(samples), factor)][:, None]
        signed, offset = factors * weights, (factors * steady).sum(0) + shift
        means = balanced(entries, signed, offset).means
        groups = _groups(means, signed, least, normalised_to_data)
        merged = partial(_merged, groups)
        # Each sample's weight in a group of bins is the root of its mean square.
        shares = means + 1e-9
        weight = np.sign(factors) * np.sqrt(merged(shares * signed**2) / merged(shares))
        counts = merged(entries)
        rest = merged(offset + (signed * entries).sum(0)) - (weight * counts).sum(0)
        means = balanced(counts, weight, rest).means
        variances = (means * weight**2).sum(0)
        if not (variances > 0).all():
            return np.nan, 0
        # The normalisation multiplies the samples' means, not their fluctuations.
        mean = merged(expected) + (weight * (means - counts))[1:].sum(0) / factor
        both = np.array([merged(data.values - factor * expected), mean])
        shared = [] if systematic is None else [group_covariance(groups, systematic[None])[0]]
        for own, modelled, observed in zip(pairs, means * weight**2, merged(alone), strict=True):
            if own:
                scale = np.sqrt(modelled / np.where(observed > 0, observed, np.inf))
                shared.append(own.of((groups == np.arange(len(scale))[:, None]) * scale[:, None]))
        solved = both / variances
        if shared:
            # A few events may leave a direction without variance.
            solved = np.linalg.solve(np.diag(variances * (1 + 1e-9)) + sum(shared), both.T).T
        (chi2, score), (_, information) = both @ solved.T
        step = score / information if normalised_to_data else 0.0
        chi2, factor = chi2 - step * score, max(factor + step, factor / 2)
        if systematic is not None:
            shift = systematic @ (solved[0] - step * solved[1])[groups[0]]
    # A group whose excess is put down to a sample without entries there has been fitted, and so
    # is no degree of freedom (Cox and Shi, Rev. Econ. Stud. 90 (2023) 201).
    fitted = int(((counts == 0) & (means > 0))[1:].any(0).sum())
    ndof = len(variances) - normalised_to_data
    return max(float(chi2), 0.0), max(ndof - fitted, min(ndof, 1))


def _groups(
    means: Floats, weights: Floats, least: float, normalised_to_data: bool
) -> NDArray[np.intp]:
    variances, fourth = ((means * weights**power).sum(0)[None] for power in (2, 4))
    groups = merged_groups(variances, fourth, least)
    if groups[0, -1] < normalised_to_data:
        return merged_groups(variances, fourth, least / 2)
    return groups


def _merged(groups: NDArray[np.intp], array: Floats) -> Floats:
    return np.asarray(group_sums(groups, array[None])[0])
