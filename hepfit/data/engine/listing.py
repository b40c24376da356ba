"""What a run knows of a sample's files from one pass to the next, and its summary."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property

from hepfit.core.errors import HepfitError
from hepfit.data.engine.jobs import with_skip_hint
from hepfit.data.engine.open_files import OpenFiles
from hepfit.data.engine.passes import Portion
from hepfit.data.engine.sources import Source, sources_of
from hepfit.data.engine.tally import Tally
from hepfit.data.readers import BadFileError
from hepfit.data.sample_spec import SampleSpec
from hepfit.data.summary import InputFile, SampleSummary, SkippedFile

_BYTES_PER_ENTRY = 100  # a guess, for where the first file is empty


class Listing:
    """``announced`` holds every expression checked so far, for any pass."""

    def __init__(self, sample: SampleSpec, files: OpenFiles, max_entries: int | None) -> None:
        self.sources, self._warnings = sources_of(sample)
        self.announced: dict[str, None] = {}
        self._sample, self._files, self._max_entries = sample, files, max_entries
        self._skipped: dict[str, SkippedFile] = {}
        self._was_read = False
        self._is_cut_short = False

    def portions(self) -> list[Portion]:
        """What a pass reads: the sample's first ``max_entries`` entries, less the bad files."""
        portions = [one for one in self._portions if one.source.path not in self._skipped]
        if not portions:
            reason = next(iter(self._skipped.values())).reason
            raise HepfitError(f"no file can be read: {reason}", key=("files",))
        return portions

    def rough_entries(self, portions: Sequence[Portion]) -> list[float]:
        """Those that jobs can share, judged by the files' sizes. Only the first is opened."""
        entries = size = 0
        # The pass will name a bad file.
        with suppress(BadFileError), self._files.borrow(portions[0].source, keep=True) as reader:
            if not reader.is_divisible:
                return [0] * len(portions)
            entries, size = reader.entries, reader.size
        per_byte = entries / size if entries and size else 1 / _BYTES_PER_ENTRY
        return [
            limit or (entries if source.size is None else source.size * per_byte + 0.5)
            for source, limit, _ in portions
        ]

    def leave_out(self, skipped: Sequence[SkippedFile]) -> None:
        """Note the bad files of a pass."""
        if skipped and self._was_read:
            raise HepfitError(
                f"{skipped[0].reason}. An earlier pass has counted this file, so it cannot be "
                "skipped now: run again, or take it off the list",
                key=("files",),
            )
        self._skipped |= {file.path: file for file in skipped}
        self._was_read = True
        self.portions()

    def summary(self, tally: Tally) -> SampleSummary:
        files = [
            InputFile(path=portion.source.path, size=size, entries=entries)
            for portion, (size, entries) in zip(self.portions(), tally.files, strict=True)
        ]
        linked = {
            path: InputFile(path=path, size=size, entries=0)
            for portion in self.portions()
            for path, size, *_ in portion.source.other_files
        }
        read = sum(entries for _, entries in tally.files)
        skipped = [self._skipped[one.path] for one in self.sources if one.path in self._skipped]
        warnings = [*self._warnings, *(f"skipped a file: {file.reason}" for file in skipped[:5])]
        if len(skipped) > 5:
            warnings.append(f"skipped {len(skipped)} files in all")
        if self._is_cut_short:
            warnings.append(f"only the first {read} events are read")
        texts = (*self.announced, *self._sample.define.values())
        if len(files) > 1 and any("Entry$" in text.replace("LocalEntry$", "") for text in texts):
            warnings.append(
                "Entry$ starts from 0 in each file, unlike in a TChain; "
                "write LocalEntry$ if that is meant"
            )
        return SampleSummary(
            files=tuple(files),
            linked=tuple(linked.values()),
            skipped=tuple(skipped),
            cutflow=tuple(tally.steps),
            sum_of_weights=self._sum_of_weights(tally, read),
            warnings=tuple(warnings),
        )

    def _sum_of_weights(self, tally: Tally, read: int) -> float | None:
        stated = self._sample.sum_of_weights
        if stated is None:
            return tally.steps[0].sum_of_weights
        if isinstance(stated, str):
            return tally.stored_weights
        if not self._is_cut_short:
            return float(stated)
        return float(stated) * read / max(1, sum(entries for _, entries in self._entries()))

    @cached_property
    def _portions(self) -> list[Portion]:
        if self._max_entries is None:
            return [Portion(source) for source in self.sources]
        portions, left = [], self._max_entries
        for source, entries in self._entries():
            portions.append(Portion(source, left if left < entries else None))
            if (left := left - entries) <= 0:
                self._is_cut_short = left < 0 or source is not self.sources[-1]
                break
        return portions

    def _entries(self) -> Iterator[tuple[Source, int]]:
        for source in self.sources:
            try:
                with self._files.borrow(source, keep=True) as reader:
                    entries = reader.entries
            except BadFileError as error:
                if self._sample.on_bad_file != "skip":
                    raise with_skip_hint(error) from None
                self._skipped[source.path] = SkippedFile(path=source.path, reason=str(error))
            else:
                yield source, entries
