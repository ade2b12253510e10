"""Problem sets: sources, file formats, optimal costs, samples and held-out splits."""

from blocks.errors import InputError
from rtsearch.problems.loader import Source, load_problems
from rtsearch.problems.maps import Map
from rtsearch.problems.problem_set import Problems

__all__ = ["InputError", "Map", "Problems", "Source", "load_problems"]
