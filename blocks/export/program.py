"""A specialised agent as typed functions, which a printer writes in one language."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Annotated, NamedTuple, get_args, get_origin

from blocks.export.rules.agent import Agent

type ConstantValue = int | float | tuple[int, ...] | tuple[float, ...]


@dataclass
class Function:
    """A function whose access to the agent is implicit: `agent` is not among its parameters or a call's arguments."""

    name: str
    doc: str
    parameters: dict[str, str]
    """The type of each, by name."""
    return_type: str
    body: list[ast.stmt] = field(default_factory=list)

    def walk(self) -> Iterator[ast.AST]:
        for statement in self.body:
            yield from ast.walk(statement)


class Field(NamedTuple):
    type: str
    length: int | str | None
    """For an array, a constant or the name of another field."""


@dataclass
class Program:
    functions: dict[str, Function] = field(default_factory=dict)
    """By name, with callees before their callers."""
    constants: dict[str, ConstantValue] = field(default_factory=dict)
    fields: dict[str, Field] = field(default_factory=dict)


def list_agent_fields() -> dict[str, Field]:
    fields = {}
    for name, annotation in Agent.__annotations__.items():
        if get_origin(annotation) is Annotated:
            list_type, length = get_args(annotation)
            fields[name] = Field(get_args(list_type)[0].__name__, length)
        else:
            fields[name] = Field(annotation.__name__, None)
    return fields


def get_field_name(node: ast.AST) -> str | None:
    """Return the name of the field that `node` is, or is an item of."""
    base = node.value if isinstance(node, ast.Subscript) else node
    return base.attr if isinstance(base, ast.Attribute) else None


def get_callee_name(node: ast.AST) -> str | None:
    return node.func.id if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) else None
