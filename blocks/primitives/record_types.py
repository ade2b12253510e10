"""Declares a record once, as an annotated class: mypy reads the annotations, and the NumPy dtype is derived from them.

A field annotated `Annotated[Address, PerStateTable(...)]` or `Annotated[Address, Buffer(...)]` also declares a table.
The workspace allocates the table and stores its address in the field.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache
from typing import Annotated, NamedTuple, get_args, get_origin, get_type_hints

import numpy as np
from numpy.typing import DTypeLike

Address = int
Int32 = Annotated[int, np.int32]


class Struct:
    """The base of record declarations, which are never instantiated.

    A field is a `bool`, an `int` or `float` of 64 bits, another `Struct`, or `Annotated[python_type, dtype]`.
    """


class Lifetime(Enum):
    """How long the entries of a `PerStateTable` stay valid."""

    STEP = auto()  # scratch memory: neither reset nor rehashed
    RUN = auto()  # reset before every run
    JOB = auto()  # kept between the runs of one job, like learned h values


class TableSizes(NamedTuple):
    """The quantities from which a `Buffer` computes its length."""

    slot_count: int
    edge_capacity: int  # the maximum number of edges that one episode may generate
    state_capacity: int  # the maximum number of states that one episode may generate
    degree: int
    expands_states: bool  # see `AgentKind`

    @classmethod
    def create(cls, slot_count: int, edge_capacity: int, degree: int, expands_states: bool) -> TableSizes:
        return cls(slot_count, edge_capacity, min(edge_capacity, slot_count) + 2, degree, expands_states)


@dataclass(frozen=True)
class PerStateTable:
    """A table with an entry for each slot. Only the slots that `StateTable` lists as touched are reset and rehashed."""

    dtype: DTypeLike
    initial: float | tuple[float, ...] = 0
    lifetime: Lifetime = Lifetime.RUN

    @property
    def is_persistent(self) -> bool:
        return self.lifetime is not Lifetime.STEP

    def compute_length(self, sizes: TableSizes) -> int:
        return sizes.slot_count


@dataclass(frozen=True)
class Buffer:
    """A zero-initialised array that the runtime never resets. If `is_persistent`, it is copied when it grows."""

    dtype: DTypeLike
    compute_length: Callable[[TableSizes], int]
    is_persistent: bool = False


type Table = PerStateTable | Buffer


@cache
def _get_fields(record: type) -> dict[str, object]:
    """Return each field's `Annotated` metadata or else its type, with the fields of base classes first."""
    hints = get_type_hints(record, include_extras=True)
    return {name: get_args(hint)[1] if get_origin(hint) is Annotated else hint for name, hint in hints.items()}


@cache
def build_dtype(record: type) -> np.dtype[np.void]:
    """Return the aligned structured dtype that `record` declares."""
    fields = []
    for name, declaration in _get_fields(record).items():
        if isinstance(declaration, PerStateTable | Buffer) or declaration is int:
            declaration = np.int64
        elif isinstance(declaration, type) and Struct in declaration.__mro__:
            declaration = build_dtype(declaration)
        fields.append((name, declaration))
    return np.dtype(fields, align=True)


def get_tables(record: type) -> dict[str, Table]:
    """Return the tables that `record` declares, by field name."""
    return {name: table for name, table in _get_fields(record).items() if isinstance(table, PerStateTable | Buffer)}
