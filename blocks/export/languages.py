"""The syntax in which C and C# differ."""

from collections.abc import Mapping
from typing import NamedTuple


class Language(NamedTuple):
    template: str
    """The file name, in `templates/`."""
    types: Mapping[str, str]
    intrinsics: Mapping[str, str]
    """A format string for each function, with a field for each argument. `abs` has one for each type."""
    infinity: str
    unsigned_suffix: str
    has_methods: bool
    """Whether functions are the methods of a class, instead of taking a pointer to the agent."""


LANGUAGES = {
    "c": Language(
        "agent.h.jinja",
        {"None": "void", "bool": "bool", "Byte": "uint8_t", "int": "int", "Long": "int64_t"}
        | {"Unsigned": "uint64_t", "float": "double"},
        {"abs int": "abs({})", "abs float": "fabs({})", "sqrt": "sqrt({})", "ceil": "ceil({})"}
        | {"read_map": "agent->read_map(agent->map, {}, {})", "get_bits": "{prefix}_get_bits({})"},
        "HUGE_VAL",
        "ULL",
        has_methods=False,
    ),
    "csharp": Language(
        "agent.cs.jinja",
        {"None": "void", "bool": "bool", "Byte": "byte", "int": "int", "Long": "long"}
        | {"Unsigned": "ulong", "float": "double"},
        {"abs int": "Math.Abs({})", "abs float": "Math.Abs({})", "sqrt": "Math.Sqrt({})", "ceil": "Math.Ceiling({})"}
        | {"read_map": "this.readMap({}, {})", "get_bits": "BitConverter.DoubleToInt64Bits({})"},
        "double.PositiveInfinity",
        "UL",
        has_methods=True,
    ),
}
