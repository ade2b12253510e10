"""`Algorithm`: an immutable, canonical assignment of values to parameters."""

from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any

from blocks.configuration import notation
from blocks.configuration.formulas.formula import Formula, get_formulas
from blocks.configuration.parameter import ParameterValues
from blocks.configuration.parameter_space import canonicalise_parameters
from blocks.configuration.registry import BLOCKS, Block
from blocks.errors import InputError

SEMANTICS = 1
"""Increment this when a change to the built-in blocks changes any result, so that stored results are not reused."""
_MAX_QUOTED_LENGTH = 200


@dataclass(frozen=True, repr=False)
class Algorithm:
    """An algorithm, created by `parse` or `Algorithm.of`.

    Two algorithms are equal if they have the same canonical text and the same plugin code. `str` returns that
    text.
    """

    _text: str
    _plugins: tuple[str, ...]
    _bytecode_hashes: tuple[str, ...]  # algorithms are cache keys, and `_plugins` misses some edits
    _values: dict[str, Any] = field(compare=False)

    @classmethod
    def of(cls, values: ParameterValues) -> Algorithm:
        """Create an algorithm from parameter values.

        Args:
            values: Values by parameter name. Omitted parameters get their defaults, and inapplicable ones are
                dropped.

        Returns:
            The algorithm in canonical form.

        Raises:
            InputError: A name is unknown, a value is out of range, or the combination is not allowed.
        """
        canonical_values = canonicalise_parameters(values)
        bytecode_hashes = tuple(
            block.bytecode_hash for block in _select_blocks(canonical_values).values() if not block.built_in
        )
        return cls(
            notation.format_notation(canonical_values),
            _get_plugin_hashes(canonical_values),
            bytecode_hashes,
            canonical_values,
        )

    @property
    def parameters(self) -> ParameterValues:
        """A read-only mapping of every applicable parameter to its value."""
        return MappingProxyType(self._values)

    @property
    def blocks(self) -> dict[str, Block]:
        """The registered blocks in use, by kind. Raises InputError if a plugin has changed or is not loaded."""
        if _get_plugin_hashes(self._values) != self._plugins:
            raise InputError(
                f"{self} uses a plugin that has changed or is not loaded; load it, and parse the text again"
            )
        return _select_blocks(self._values)

    def get_block_arguments(self, kind: str) -> tuple[Any, ...]:
        """Return the parameter values of the block of type `kind`, in the order of its function's arguments."""
        block_parameters = self.blocks[kind].parameters.values()
        return tuple(self._values.get(parameter.name, parameter.default) for parameter in block_parameters)

    @property
    def formulas(self) -> dict[str, Formula]:
        """The formulas in use, by role."""
        return get_formulas(self._values)

    @property
    def features(self) -> set[str]:
        """The features that the formulas and blocks read."""
        block_features = {name for block in self.blocks.values() for name in block.features}
        return block_features.union(*(formula.features for formula in self.formulas.values()))

    @property
    def timed(self) -> bool:
        """Whether episodes have a time limit, which makes results vary between runs."""
        return bool(self._values.get("time"))

    @property
    def fingerprint(self) -> str:
        """The key of stored results: the canonical text, `SEMANTICS` and the source hashes of plugins."""
        return " ".join([self._text, f"v{SEMANTICS}", *self._plugins])

    def __str__(self) -> str:
        return self._text

    def __repr__(self) -> str:
        return f"parse({self._text!r})"


def _select_blocks(values: ParameterValues) -> dict[str, Block]:
    return {
        kind: blocks_by_name[values[kind]]
        for kind, blocks_by_name in BLOCKS.items()
        if values.get(kind) in blocks_by_name
    }


def _get_plugin_hashes(values: ParameterValues) -> tuple[str, ...]:
    return tuple(block.source_hash for block in _select_blocks(values).values() if not block.built_in)


def parse(text: str | Algorithm) -> Algorithm:
    """Parse the notation of an algorithm.

    Args:
        text: A text such as `median(7*c+h)+E` or `RTAA*(32)`. An `Algorithm` is returned unchanged.

    Returns:
        The algorithm in canonical form.

    Raises:
        InputError: `text` has a syntax error, an unknown name, or a value or combination that is not allowed.
    """
    if isinstance(text, Algorithm):
        return text
    if not isinstance(text, str):
        raise InputError(f"algorithm must be a string such as 'LRTA*', got {text!r}")
    try:
        return Algorithm.of(notation.parse_notation(text))
    except InputError as error:
        raise InputError(f"algorithm {text[:_MAX_QUOTED_LENGTH]!r}: {error}") from None
