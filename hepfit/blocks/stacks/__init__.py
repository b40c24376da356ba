"""The ``stacks`` block."""

from collections.abc import Iterator
from functools import partial

from hepfit import plot
from hepfit.blocks.block import Block
from hepfit.blocks.stacks.entry import StackEntry
from hepfit.blocks.stacks.steps import stacks_steps
from hepfit.classify.tagging.stack_result import Stack, Stacks
from hepfit.plot.canvas.drawing import Drawing


def drawings(result: Stack | Stacks) -> Iterator[Drawing]:
    for name, one in (result.variables if isinstance(result, Stacks) else {"": result}).items():
        if one.parts or (one.data and one.data.variances.any()):
            yield Drawing(name, partial(plot.stack, one))


BLOCK: Block = Block(
    "Stacked simulation, and data against it.",
    StackEntry,
    stacks_steps,
    drawings,
    with_variations=lambda nominal, varied: nominal.with_variations(varied),
)
