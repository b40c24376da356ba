"""The ``stacks`` block."""

from collections.abc import Iterator
from functools import partial

from hepfit import plot
from hepfit.blocks.block import Block
from hepfit.blocks.stacks.entry import StackEntry
from hepfit.blocks.stacks.steps import stacks_steps
from hepfit.classify.tagging.stack_result import Stack
from hepfit.plot.canvas.drawing import Drawing


def drawings(result: Stack) -> Iterator[Drawing]:
    if result.parts or result.data.variances.any():
        yield Drawing("", partial(plot.stack, result))


BLOCK: Block = Block("Data against stacked simulation.", StackEntry, stacks_steps, drawings)
