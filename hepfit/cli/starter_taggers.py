"""Recognising the taggers of NanoAOD and of ATLAS jet files, for ``hepfit init``."""

import re

import numpy as np

from hepfit.classify.tagging.presets import PRESETS
from hepfit.data.readers import Reader, catching_mistakes
from hepfit.expr import Column

_PREVIEW_ENTRIES = 10_000
_MAX_SCORES = 6
# NanoAOD's discriminants of something other than b jets against the rest.
_NOT_B = re.compile(r"\w*(Cv\w+|Q\w*G|TauVJet|[a-z]C|[a-z]G|UDS|UDG|Sv\w+|_?prob\w+|Ele|Mu)")
_CMS_NAMES = {"DeepB": "DeepCSV", "DeepFlavB": "DeepJet", "PNetB": "ParticleNet"}
# The fractions that ATLAS uses with a tagger, by the start of its name, and GN2v01's points.
_FRACTIONS = {
    "GN2": {"c": 0.2, "tau": 0.01},
    "GN1": {"c": 0.05, "tau": 0.0},
    "DL1": {"c": 0.018, "tau": 0.0},
}
_GN2V01_PERCENTS = (65, 70, 77, 85, 90)


class Preview:
    """The first entries of a file."""

    def __init__(self, reader: Reader) -> None:
        self._reader, self.names = reader, reader.branches()

    def column(self, name: str) -> Column | None:
        """None unless it holds numbers."""
        with catching_mistakes():
            column = self._reader.read([name], 0, min(self._reader.entries, _PREVIEW_ENTRIES))[name]
            return column if column.values.dtype.kind in "biuf" else None
        return None


def classifier_lines(preview: Preview) -> list[str]:
    """A ``classifiers`` block: for the taggers that were found, or else as a comment to fill in."""
    for preset, find in (("cms", _cms), ("atlas", _atlas)):
        truth, settings, scores = find(preview)
        if not scores or (labels := preview.column(truth)) is None:
            continue
        lines = ["classifiers:", "  btag:", "    sample: main"]
        lines += [f"    preset: {preset}    # the flavours, working points and look of the curves"]
        lines += [f"    {line}" for line in settings]
        lines += ["    scores:", *(f"      {line}" for line in list(scores.values())[:_MAX_SCORES])]
        lines += [f"      # {line}" for line in list(scores.values())[_MAX_SCORES:]]
        if len(scores) > 1:
            lines += [f"    reference: {next(iter(scores))}    # the others are compared with it"]
        is_b = labels.values == PRESETS[preset].flavours["b"]
        if is_b.any() and not is_b.all():
            return lines
        why = "# To judge the taggers, use files with both b jets and others: this one lacks them."
        return [why, *(f"# {line}" for line in lines)]
    return [
        "# classifiers:",
        "#   selection:",
        "#     sample: main",
        "#     classes: {signal: LABEL == 1, background: LABEL == 0}",
        "#     signal: signal",
        "#     scores: {model: SCORE}",
        "#     working_points: {eff70: {efficiency: 0.7}}",
    ]


def _cms(preview: Preview) -> tuple[str, list[str], dict[str, str]]:
    """The truth label, the classifier's other lines, and each score's line by its name."""
    scores = {}
    for name in sorted(preview.names):
        tagger = re.fullmatch(r"Jet_btag([A-Z][A-Za-z0-9]*)", name)
        if tagger and not _NOT_B.fullmatch(tagger[1]) and (column := preview.column(name)):
            # NanoAOD marks a jet without a score by a negative whole number.
            negative = np.unique(column.values[column.values < 0])
            is_marked = len(negative) and np.array_equal(negative, np.round(negative))
            missing = ", ".join(f"{value:g}" for value in negative)
            key = _CMS_NAMES.get(tagger[1], tagger[1])
            entry = f"{{value: {name}, missing: [{missing}]}}" if is_marked else name
            scores[key] = f"{key}: {entry}"
    has_kinematics = {"Jet_pt", "Jet_eta"} <= set(preview.names)
    cut = ["cut: Jet_pt > 20 && abs(Jet_eta) < 2.5"] if has_kinematics else []
    truth = PRESETS["cms"].truth
    return truth, cut, scores if truth in preview.names else {}


def _atlas(preview: Preview) -> tuple[str, list[str], dict[str, str]]:
    usual, known = PRESETS["atlas"].truth, set(preview.names)
    truths = [name for name in preview.names if re.fullmatch(rf"([A-Za-z][\w.]*)?{usual}", name)]
    if not truths:
        return usual, [], {}
    truth = min(truths, key=len)
    # Only in the truth label's own collection: another may hold the same jets in another order.
    prefix, scores = truth.removesuffix(usual), {}
    for name in preview.names:
        tagger = re.fullmatch(rf"{re.escape(prefix)}([A-Za-z]\w*)_pb", name)
        if tagger and {f"{prefix}{tagger[1]}_p{flavour}" for flavour in "cu"} <= known:
            usual_fractions = _FRACTIONS.get(tagger[1][:3], _FRACTIONS["GN2"])
            fractions = ", ".join(
                f"{flavour}: {fraction:g}"
                for flavour, fraction in usual_fractions.items()
                if f"{prefix}{tagger[1]}_p{flavour}" in known
            )
            columns = f"probabilities: {prefix}{tagger[1]}, " if prefix else ""
            scores[tagger[1]] = f"{tagger[1]}: {{{columns}fractions: {{{fractions}}}}}"
    settings = [f"truth: {truth}"] if prefix else []
    settings += [
        f"# cut: {prefix}pt > 20e3 && abs({prefix}eta) < 2.5    # if pt is in MeV",
        "# Each score is ln(p_b / (f_c p_c + f_tau p_tau + (1 - f_c - f_tau) p_u)).",
        "# Check the fractions against your group's.",
    ]
    if "GN2v01" in scores:
        points = [f"  eff{n}: {{efficiency: {n / 100}}}" for n in _GN2V01_PERCENTS]
        settings = ["working_points:    # those of GN2v01", *points, *settings]
        if f"{prefix}GN2v01_ptau" not in known:
            settings.append("# The file lacks GN2v01_ptau, which ATLAS weights with f_tau = 0.01.")
    return truth, settings, scores
