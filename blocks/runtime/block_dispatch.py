"""Builds the functions through which a kernel calls its blocks of one kind."""

from collections.abc import Callable, Sequence
from functools import cache

from blocks.agents.kind import do_nothing
from blocks.configuration.registry import Block
from blocks.jit.agent_lanes import implement_tuple_reader
from blocks.jit.decorators import inline
from blocks.jit.intrinsics import build_tuple_reader, is_all, is_any, select
from blocks.primitives.kernel_records import BlockSettings


@cache
def bind_block(block: Block) -> Callable:
    """Return the function of `block`, with a `BlockSettings` in place of its parameters. A choice is its index."""
    item_types = block.parameter_types
    call_block, read_parameters = inline(block.function), build_tuple_reader("parameters", item_types)
    implement_tuple_reader(read_parameters, "parameters", item_types)
    return inline(lambda *arguments: call_block(*(arguments[:-1] + read_parameters(arguments[-1]))))


def build_dispatcher(functions: Sequence[Callable], first_index: int = 0) -> Callable:
    """Return one function for all `functions`. The `index` of its last argument, a `BlockSettings`, selects one."""
    if len(functions) < 2:
        return functions[0] if functions else do_nothing
    call_first, call_others = functions[0], build_dispatcher(functions[1:], first_index + 1)
    return inline(
        lambda *arguments: call_first(*arguments) if arguments[-1].index == first_index else call_others(*arguments)
    )


def build_group_dispatcher(functions: Sequence[Callable], zero: float, first_index: int = 0) -> Callable:
    """Like `build_dispatcher`, for a group of agents that may select different functions.

    Each function that any agent selects runs for the whole group. Its result must have the type of `zero`.
    """
    if len(functions) == 1:
        return functions[0]
    call_first, call_others = functions[0], build_group_dispatcher(functions[1:], zero, first_index + 1)

    @inline
    def dispatch(*arguments: BlockSettings) -> float:
        is_selected = arguments[-1].index == first_index
        result = select(is_selected, zero, zero)
        if not is_all(is_selected):
            result = call_others(*arguments)
        if is_any(is_selected):
            result = select(is_selected, call_first(*arguments), result)
        return result

    return dispatch
