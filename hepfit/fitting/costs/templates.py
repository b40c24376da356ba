"""The cost of a spectrum with templates, whose bins are themselves counts that fluctuate."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from hepfit.core.barlow_beeston import balanced
from hepfit.core.results import Floats
from hepfit.core.weight_scales import as_entries
from hepfit.fitting.costs import deviance
from hepfit.fitting.costs.base import Rows, Slope, gram, project
from hepfit.fitting.costs.counts import CountsCost
from hepfit.fitting.shapes.template import Template


class FittedBins(NamedTuple):
    """Each bin once the templates' true contents are fitted. Arrays by template are (..., K, bins).

    The data's ``variance`` and the templates' add up to 1/``information``. The Jacobian is that of
    the expectation, with the templates at their fitted ``contents``.
    """

    cost: Floats
    residual: Floats
    score: Floats
    variance: Floats
    information: Floats
    jacobian: Floats
    factors: Floats
    contents: Floats
    content_variances: Floats


class PlacedTemplate(NamedTuple):
    """A template, its yield's place among the parameters, and where its own bins lie.

    Each lies in the fitted bin ``target``, of whose variance it has a ``share``: 0 if in none.
    """

    template: Template
    column: int
    target: Rows
    share: Floats


@dataclass(frozen=True, kw_only=True)
class TemplateCost(CountsCost):
    """Barlow and Beeston's likelihood, in which each bin of each template has a mean of its own.

    The χ² methods add the templates' variance to their denominators. A yield is a number of
    entries: a template is normalised, so the fluctuation of its total changes nothing.
    """

    # In toys, the templates' Σw in the fitted bins (rows, K, bins).
    drawn_contents: Floats | None = None

    def take(self, rows: Rows) -> Self:
        drawn = self.drawn_contents
        return replace(super().take(rows), drawn_contents=None if drawn is None else drawn[rows])

    @property
    def _sources(self) -> list[PlacedTemplate]:
        return self._layout[0]

    @cached_property
    def _layout(self) -> tuple[list[PlacedTemplate], Floats, Floats, Floats]:
        """The sources; and their Σw, Σw² and weight of an entry in the fitted bins."""
        key = self.edges.tobytes(), self.used.tobytes()
        if key not in (known := self.model.template_layouts):
            parts, sources, sums = self.model.templates, [], []
            for template, column in parts.values():
                cells = np.searchsorted(self.edges, template.centres)
                inside = np.r_[False, self.used, False][cells]
                target = np.where(inside, np.r_[0, np.cumsum(self.used) - 1, 0][cells], 0)
                values, variances, sizes = (
                    np.bincount(target, own * inside, self.used.sum()).astype(float)
                    for own in (template.values, template.variances, template.variances + 1e-300)
                )
                share = (template.variances + 1e-300) * inside / sizes[target]
                sources.append(PlacedTemplate(template, column, target, share))
                weight = as_entries(values, variances)[1] * variances.any()
                sums.append([values, variances, weight])
            known[key] = sources, *np.swapaxes(sums, 0, 1)
        return known[key]  # type: ignore[no-any-return]

    @property
    def _columns(self) -> list[int]:
        return [source.column for source in self._sources]

    @property
    def _contents(self) -> Floats:
        return self._layout[1] if self.drawn_contents is None else self.drawn_contents

    def _factors(self, theta: Floats) -> Floats:
        return np.asarray(theta[..., self._columns] / self._contents.sum(-1))[..., None]

    def _without_templates(self, theta: Floats) -> Floats:
        return np.where(np.isin(np.arange(theta.shape[-1]), self._columns), 0.0, theta)

    def expected(self, theta: Floats) -> Floats:
        others = super().expected(self._without_templates(theta))
        return np.asarray(others + (self._factors(theta) * self._contents).sum(-2))

    def _fitted(self, theta: Floats, with_jacobian: bool = True) -> FittedBins:
        if with_jacobian:
            others, jacobian = super().expected_gradient(self._without_templates(theta))
        else:
            others, jacobian = super().expected(self._without_templates(theta)), np.zeros(0)
        factors, contents, weights = self._factors(theta), self._contents, self._layout[3]
        expected = others + (factors * contents).sum(-2)
        residual = self.y - expected
        if self.method == "poisson" and not self.mixture:
            # The data are one more sample. What is negative, or has no error, does not fluctuate.
            def with_data(data: Floats, templates: Floats) -> Floats:
                templates = np.broadcast_to(templates, (*residual.shape[:-1], *weights.shape))
                data = np.broadcast_to(data, residual.shape)[..., None, :]
                return np.concatenate([data, templates], -2)

            counts = np.maximum(contents, 0) / np.where(weights > 0, weights, np.inf)
            entries = with_data(np.maximum(self.y, 0) / self.fit_scale, counts)
            signed = with_data(-self.fit_scale, factors * weights)
            means, multiplier, cost = balanced(
                entries, signed, -residual - (entries * signed).sum(-2)
            )
            score = -multiplier
            variance = np.maximum(means[..., 0, :], 1 / deviance.STIFFNESS) * self.fit_scale**2
            variances = means[..., 1:, :] * weights**2
            information = 1 / (variance + (factors**2 * variances).sum(-2))
            fitted = contents + (means[..., 1:, :] - counts) * weights
        else:
            variances = self._layout[2] + weights * (contents - self._layout[1])
            variance = self.test_scale * np.abs(expected)
            if self.method == "neyman" or self.mixture:
                variance = 1 / np.maximum(self._inverse_variances, 1e-100)
            information = 1 / np.maximum(variance + (factors**2 * variances).sum(-2), 1e-100)
            cost, score = residual**2 * information, residual * information
            fitted = contents + factors * variances * score[..., None, :]
        if with_jacobian:
            shape = (*residual.shape[:-1], *jacobian.shape[-2:])
            jacobian = np.broadcast_to(jacobian, shape).copy()
            jacobian[..., self._columns, :] = fitted / contents.sum(-1, keepdims=True)
        return FittedBins(
            cost, residual, score, variance, information, jacobian, factors, fitted, variances
        )

    def cost(self, theta: Floats) -> Floats:
        return np.asarray(self._fitted(theta, with_jacobian=False).cost.sum(-1))

    def slope(self, theta: Floats) -> Slope:
        bins = self._fitted(theta)
        score = project(bins.jacobian, bins.score)
        if self.method == "pearson" and not self.mixture:
            plain = bins.jacobian.copy()
            plain[..., self._columns, :] = self._contents / self._contents.sum(-1, keepdims=True)
            score += project(plain, self.test_scale * bins.score**2 / 2)
        return Slope(bins.cost.sum(-1), score, gram(bins.jacobian, bins.information))

    def _variances(self, bins: FittedBins) -> tuple[Floats, Floats]:
        """The data's and the templates', as the fitted means give them."""
        own = bins.variance
        if self.method == "poisson" and not self.mixture:
            own = own * self.test_scale / self.fit_scale
        return own, (bins.factors**2 * bins.content_variances).sum(-2)

    def variance(self, theta: Floats, expected: Floats) -> Floats:
        own, of_templates = self._variances(self._fitted(theta, with_jacobian=False))
        return own * self._crowding + of_templates

    def standardised(self, theta: Floats) -> tuple[Floats, Floats, Floats, Floats | None]:
        bins = self._fitted(theta)
        variance = np.add(*self._variances(bins))
        # Even where a template has no entry, it might have had one.
        own = self.mixture.weight if self.mixture else self.test_scale
        heaviest = np.maximum(np.abs(bins.factors * self._layout[3]).max(-2), own * self._crowding)
        entries = None if self.gaussian else variance * self._crowding / heaviest**2
        return bins.residual, variance, bins.jacobian, entries

    def pair_covariance(self, theta: Floats, factors: Floats) -> Floats | float:
        bins = self._fitted(theta, with_jacobian=False)
        total = self._scaled_pairs(factors, self._variances(bins)[0])
        for index, source in enumerate(self._sources):
            if pairs := source.template.pairs:
                response = self._response(bins, index, factors)
                total = total + pairs.in_bins(self.edges).only(self.used).of(response)
        return total

    @property
    def has_pairs(self) -> bool:
        return super().has_pairs or any(source.template.pairs for source in self._sources)

    def score_variance(self, theta: Floats) -> Floats:
        """Without the templates' own share, which other terms may have too."""
        bins = self._fitted(theta)
        factors = bins.jacobian * bins.information[..., None, :]
        plain = self.exact or self.mixture or self.method != "poisson"
        own = gram(factors, bins.variance if plain else self.variances)
        return own + self.pair_covariance(theta, factors)

    def _response(self, bins: FittedBins, index: int, factors: Floats) -> Floats:
        """How sums of the expectation times ``factors`` change with a template's bins."""
        contents = bins.contents[..., index, None, :]
        mean = (factors * contents).sum(-1, keepdims=True) / contents.sum(-1, keepdims=True)
        return np.asarray((factors - mean) * bins.factors[..., index, None, :])

    @property
    def templates(self) -> dict[Hashable, Template]:
        return {source.template.identity: source.template for source in self._sources}

    def template_shifts(
        self, theta: Floats, factors: Floats | None = None, normalised: bool = True
    ) -> list[tuple[Hashable, Floats]]:
        bins, shifts = self._fitted(theta), list[tuple[Hashable, Floats]]()
        if factors is None:
            factors = bins.jacobian * bins.information[..., None, :]
        for index, (template, _, target, share) in enumerate(self._sources):
            errors = np.sqrt(
                np.abs(bins.content_variances[..., index, None, :][..., target]) * share
            )
            response = factors * bins.factors[..., index, None, :]
            response = self._response(bins, index, factors) if normalised else response
            shifts.append((template.identity, response[..., target] * errors))
        return shifts

    def with_templates(self, drawn: Mapping[Hashable, Floats]) -> Self:
        contents = np.zeros((len(next(iter(drawn.values()))), *self._layout[1].shape))
        for index, (template, _, target, share) in enumerate(self._sources):
            own = drawn[template.identity] * np.abs(template.values).sum() * (share > 0)
            np.add.at(contents[:, index].T, target, own.T)
        return replace(self, drawn_contents=contents)
