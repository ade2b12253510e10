"""What each generation of a synthesis does, and the size of its sample. Neither depends on the budget."""

from enum import Enum, auto


class Phase(Enum):
    START = auto()
    """Compare random values of the ordinary parameters, and the algorithms of `search.start`."""
    VARY = auto()
    """Change one unordered parameter in each trial."""
    SCREEN = auto()
    """Give one new term a large positive or negative weight in each trial."""
    SELECT = auto()
    """Compare the best screened trials on a larger sample."""
    TUNE = auto()
    """One generation of CMA-ES."""
    RANK = auto()
    """Remove one term from each trial, to rank the terms."""
    PRUNE = auto()
    """Remove ever more terms in that order, and keep the smallest formulas that score as well as the incumbent."""


_SCREENING = (*[Phase.SCREEN] * 3, Phase.SELECT)
_PRUNING = (Phase.RANK, Phase.PRUNE)
OPENING = (Phase.START, Phase.VARY, *_SCREENING, Phase.VARY, *_SCREENING, *[Phase.TUNE] * 29)
"""CMA-ES alone rarely leaves the basin of the formula `base`, so the search first screens single terms."""
CYCLE = (*[Phase.TUNE] * 50, *_PRUNING, *[Phase.TUNE] * 16, *_PRUNING, *[Phase.TUNE] * 9, Phase.VARY)
"""Formulas grow after the first generation, and after each cycle."""
FIRST_SAMPLE_SIZE = 24
SAMPLE_GROWTH = 0.35
SAMPLE_FACTORS = {Phase.START: 2, Phase.TUNE: 1, Phase.SCREEN: 3, Phase.RANK: 8}
DECISION_SAMPLE_FACTOR = 12
"""For the other phases. CMA-ES averages noise over generations, but they decide on one sample."""
FINAL_SAMPLE_FACTOR = 30


def get_phase(generation: int) -> Phase:
    return OPENING[generation] if generation < len(OPENING) else CYCLE[(generation - len(OPENING)) % len(CYCLE)]


def is_growth_due(generation: int) -> bool:
    """Return whether terms are added before `generation`."""
    return generation == 1 or (generation > len(OPENING) and (generation - len(OPENING)) % len(CYCLE) == 0)


def compute_sample_size(generation: int) -> int:
    return SAMPLE_FACTORS.get(get_phase(generation), DECISION_SAMPLE_FACTOR) * _compute_tuning_sample_size(generation)


def compute_final_sample_size(generation_count: int) -> int:
    return FINAL_SAMPLE_FACTOR * _compute_tuning_sample_size(generation_count)


def _compute_tuning_sample_size(generation: int) -> int:
    return FIRST_SAMPLE_SIZE + round(SAMPLE_GROWTH * generation)
