"""The blocks that give results, and the config that they make up."""

from pydantic import create_model

from hepfit.blocks import (
    classifiers,
    fit_comparisons,
    fits,
    histograms,
    learning_curves,
    multiclass,
    regressions,
    scale_factors,
    stacks,
)
from hepfit.blocks.shared_keys import SharedKeys
from hepfit.config.annotations import Expected

# The order is only that of tables and reports.
BLOCKS = {
    "histograms": histograms.BLOCK,
    "classifiers": classifiers.BLOCK,
    "regressions": regressions.BLOCK,
    "learning_curves": learning_curves.BLOCK,
    "fits": fits.BLOCK,
    "fit_comparisons": fit_comparisons.BLOCK,
    "scale_factors": scale_factors.BLOCK,
    "stacks": stacks.BLOCK,
    "multiclass": multiclass.BLOCK,
}

Config = create_model(
    "Config", __base__=SharedKeys, **{key: block.field for key, block in BLOCKS.items()}
)
SCHEMA = Expected.of(Config)
