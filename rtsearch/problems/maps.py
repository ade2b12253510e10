"""`Map`, a named domain, and the compact representation of grids."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from blocks.domains.base import Domain
from blocks.domains.grid.domain import Grid
from blocks.domains.validation import is_user_domain
from blocks.errors import InputError


@dataclass(frozen=True, eq=False)
class PackedCosts:
    """The distinct costs of a grid, and an index into them for each cell: one byte, for up to 256 costs."""

    values: NDArray[np.float64]
    indices: NDArray[np.unsignedinteger]
    edge_cost: str


@dataclass(frozen=True)
class PackedGrid:
    """A grid stored as one bit per cell, to reduce the memory use of large problem sets."""

    bits: bytes
    height: int
    width: int
    moves: str
    costs: PackedCosts | None = None

    @classmethod
    def from_grid(cls, grid: Grid) -> PackedGrid:
        packed_costs = None
        if grid.costs is not None:
            values = np.unique(grid.costs)
            indices = np.searchsorted(values, grid.costs).astype(np.min_scalar_type(len(values) - 1))
            packed_costs = PackedCosts(values, indices, grid.edge_cost)
        return cls(np.packbits(grid.free).tobytes(), grid.height, grid.width, grid.moves, packed_costs)

    def unpack(self) -> Grid:
        cells = np.unpackbits(np.frombuffer(self.bits, np.uint8), count=self.height * self.width)
        free = cells.view(bool).reshape(self.height, self.width)
        if self.costs is None:
            return Grid(free, self.moves)
        return Grid(free, self.moves, self.costs.values[self.costs.indices], self.costs.edge_cost)


@dataclass(frozen=True, eq=False, repr=False)
class Map:
    """One grid, graph or puzzle.

    Attributes:
        name: The file name or generated name.
        fingerprint: A hash of the content and the move rule.
        content: The stored representation. Use `domain` or `unpack` to get a `Domain`.
    """

    name: str
    fingerprint: str
    content: Domain | PackedGrid

    @classmethod
    def from_domain(cls, name: str, domain: Domain) -> Map:
        if type(domain) is Grid:  # a subclass may have state that PackedGrid would lose
            return cls(name, domain.fingerprint, PackedGrid.from_grid(domain))
        return cls(name, domain.fingerprint, domain)

    @cached_property
    def domain(self) -> Domain:
        """The domain, unpacked on first access and then cached."""
        return self.unpack()

    def unpack(self) -> Domain:
        """Return the domain. Unlike the property `domain`, this does not cache the result."""
        if "domain" in vars(self):
            return self.domain
        return self.content.unpack() if isinstance(self.content, PackedGrid) else self.content

    @property
    def is_user_defined(self) -> bool:
        """Whether the domain's class is defined outside `blocks`."""
        return isinstance(self.content, Domain) and is_user_domain(type(self.content))

    def check_unmodified(self) -> None:
        """Raise InputError if the domain no longer has `fingerprint`, under which its results are cached."""
        if isinstance(self.content, Domain) and self.content.fingerprint != self.fingerprint:
            raise InputError(
                f"{self.name}: the data or code of this {type(self.content).__name__} has changed since its problems "
                "were loaded; call load_problems again, and use a separate domain object for each instance"
            )

    def __reduce__(self) -> tuple[type[Map], tuple[str, str, Domain | PackedGrid]]:
        return Map, (self.name, self.fingerprint, self.content)

    def __repr__(self) -> str:
        return f"<Map {self.name}>"
