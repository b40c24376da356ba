"""A histogram together with that of each class of its entries."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

from hepfit.core.histogram import Histogram
from hepfit.core.results import without_warnings_of
from hepfit.core.tables import Export, Table


class SplitHistogram(Histogram):
    """Its own bins hold all entries. ``labels`` and ``colours`` are those of its ``classes``."""

    classes: dict[str, Histogram] = {}
    labels: dict[str, str] = {}
    colours: dict[str, str | None] = {}

    def with_variations(self, varied: Mapping[str, Any]) -> Self:
        classes = {
            name: own.with_variations({key: one.classes[name] for key, one in varied.items()})
            for name, own in self.classes.items()
        }
        whole = {key: without_warnings_of(self, one.whole()) for key, one in varied.items()}
        return self.model_copy(update={"classes": classes, "variations": whole})

    def whole(self) -> Histogram:
        """Without the classes."""
        return Histogram(**{name: getattr(self, name) for name in Histogram.model_fields})

    def merged(self, bins: int | Sequence[float]) -> Self:
        classes = {name: own.merged(bins) for name, own in self.classes.items()}
        looks = {"labels": self.labels, "colours": self.colours}
        return super().merged(bins).model_copy(update={"classes": classes, **looks})

    def tables(self) -> list[Table]:
        content, *others = super().tables()
        rows = [(name, *own.table().rows[0][2:]) for name, own in self.classes.items()]
        by_class = replace(content, title="Classes", columns=["class", *content.columns[2:]])
        return [content, replace(by_class, rows=rows), *others]

    def exports(self) -> list[Export]:
        return [self.binned(), *(own.binned(name) for name, own in self.classes.items())]
