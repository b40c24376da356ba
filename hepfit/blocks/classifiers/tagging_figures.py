"""The figures that a run draws for this block."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from hepfit.classify.classifier import Classifier, joined
from hepfit.plot.canvas.drawing import Drawing
from hepfit.plot.classify.binned_rates import against
from hepfit.plot.classify.efficiency_planes import efficiency_map, score_pair
from hepfit.plot.classify.tagging_figures import (
    fraction_scan,
    probabilities,
    pseudo_continuous,
    sculpting,
)


def drawings(result: Classifier) -> Iterator[Drawing]:
    for score in result.pseudo_continuous.scores if result.pseudo_continuous else ():
        yield Drawing(joined("pseudo_continuous", score), partial(pseudo_continuous, result, score))
    for name in result.score_pairs:
        yield Drawing(joined("pair", name), partial(score_pair, result, name))
    for name, found in result.against.items():
        for cut, point, class_name in dict.fromkeys(
            (cut, point, class_name)
            for cut, _, point, binned in found.points()
            for class_name, rates in binned.classes.items()
            if class_name != binned.requested.of and np.isfinite(rates.efficiency).any()
        ):
            draw = partial(
                against, result, name, working_point=point, of=class_name, flat=cut == "flat"
            )
            yield Drawing(joined("against", name, point, cut, class_name), draw)
    for class_name, scan in result.fraction_scans.items():
        if scan.comparable():
            yield Drawing(
                joined("fraction_scan", class_name), partial(fraction_scan, result, class_name)
            )
    for name, maps in result.efficiency_maps.items():
        for score, point in dict.fromkeys((score, point) for score, point, *_ in maps.maps()):
            draw = partial(efficiency_map, result, name, score=score, working_point=point)
            yield Drawing(joined("map", name, score, point), draw)
    for name, spectra in result.sculpting.items():
        for class_name, point in dict.fromkeys(
            (class_name, point) for class_name, point, *_ in spectra.spectra()
        ):
            draw = partial(sculpting, result, name, of=class_name, working_point=point)
            yield Drawing(joined("sculpting", name, class_name, point), draw)
    for score in result.probability_distributions:
        yield Drawing(joined("probabilities", score), partial(probabilities, result, score))
