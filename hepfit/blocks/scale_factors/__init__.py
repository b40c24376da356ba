"""The ``scale_factors`` block."""

from collections.abc import Iterator
from functools import partial
from itertools import product

import numpy as np

from hepfit import plot
from hepfit.blocks.block import Block
from hepfit.blocks.context import EntryName
from hepfit.blocks.scale_factors.correction import as_correction
from hepfit.blocks.scale_factors.entry import ScaleFactorEntry
from hepfit.blocks.scale_factors.steps import scale_factors_steps
from hepfit.fitting.against_summary import page_count
from hepfit.fitting.fit_result import Fit
from hepfit.fitting.scale_factors.scale_factor_result import ScaleFactor, ScaleFactors
from hepfit.plot.canvas.drawing import Drawing

NO_FIT = Fit.failure("poisson", "not fitted")


def drawings(result: ScaleFactor | ScaleFactors) -> Iterator[Drawing]:
    selections = result.by_selection()
    for selection, own in selections.items():
        prefix, chosen = f"{selection}_" * (len(selections) > 1), {"selection": selection}
        for name, bins in own.against.items():
            if np.any(bins.valid):
                yield Drawing(
                    prefix + name, partial(plot.scale_factor, result, against=name, **chosen)
                )
        for against, role in product((None, *own.against), ("data", "simulation")):
            measured = own.against[against].bins if against else [own]
            sheet = partial(plot.pass_fail, result, against=against, of=role, **chosen)
            for page in range(1, page_count([one.fits.get(role, NO_FIT) for one in measured]) + 1):
                words = [prefix + "fits", against, role * (role != "data"), str(page) * (page > 1)]
                yield Drawing("_".join(filter(None, words)), partial(sheet, page=page))
    if len(selections) > 1 or own.against:
        yield Drawing("summary", partial(plot.scale_factor_summary, result))


def waits_for(entry: ScaleFactorEntry) -> list[EntryName]:
    fits = [("fits", name) for name in entry.sources]
    return [("classifiers", entry.classifier), *fits] if entry.classifier else fits


BLOCK: Block = Block(
    "Efficiencies measured in data, and their ratio to those in simulation.",
    ScaleFactorEntry,
    scale_factors_steps,
    drawings,
    waits_for,
    with_variations=lambda nominal, varied: nominal.with_variations(varied),
    own_variations=lambda entry: {name: entry.varied(name) for name in entry.variations},
    as_correction=as_correction,
)
