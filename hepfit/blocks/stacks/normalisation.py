"""The luminosity of a stack, and the factor that brings each simulated sample to it."""

from dataclasses import dataclass
from typing import Literal, Self

from hepfit.blocks.context import Context
from hepfit.blocks.stacks.entry import StackEntry
from hepfit.core.errors import HepfitError, under
from hepfit.data.members import Member, members_of
from hepfit.data.sample_spec import check_total_lumi


@dataclass(frozen=True)
class Normalisation:
    """``members`` has the samples with files that make up each simulated sample."""

    to: Literal["lumi", "data", "weights"]
    lumi: float | None
    members: dict[str, list[Member]]
    usual_lumi: float | None

    @classmethod
    def of(cls, entry: StackEntry, context: Context) -> Self:
        samples = {name: context.samples[name] for name in entry.simulation}
        members = {name: members_of(name, sample) for name, sample in samples.items()}
        lacking = [name for name, sample in samples.items() if not sample.has_cross_section]
        is_asked = entry.normalise == "lumi" or (entry.lumi and entry.normalise is None)
        if lacking and (is_asked or lacking != entry.simulation):
            raise HepfitError(f"sample '{lacking[0]}' needs a cross_section", key=("simulation",))
        own = entry.lumi or (context.samples[entry.data].lumi if entry.data else None)
        if own and len(_eras(members)) > 1:
            check_total_lumi(own, list(_eras(members)))
        stated, usual = own or sum(_eras(members)) or None, context.config.style.lumi
        if entry.normalise == "lumi" and not (stated or usual):
            raise HepfitError("give lumi, here or in the style", key=("normalise",))
        if (stated or usual) and not lacking and entry.normalise != "data":
            return cls("lumi", stated or usual, members, usual)
        return cls("weights" if entry.data is None else "data", stated, members, usual)

    def factor(self, member: Member, sum_of_weights: float | None) -> float:
        """For what a member has filled. Without a cross-section its weights stay as they are."""
        if member.sample.cross_section is None:
            return 1.0
        if not member.is_scaled:
            with under("simulation"):
                return member.factor(sum_of_weights, self.lumi)
        if member.lumi and len(_eras(self.members)) > 1:
            return 1.0
        return (self.lumi or 1.0) / (_era(member) or self.usual_lumi or 1.0)


def _eras(members: dict[str, list[Member]]) -> set[float]:
    """Combined samples with different luminosities each simulate a part of the data."""
    return {lumi for own in members.values() for one in own if (lumi := _era(one))}


def _era(member: Member) -> float | None:
    """The outermost luminosity above a member: the total of any that lie further in."""
    return next((layer.lumi for layer in member.above if layer.lumi), None)
