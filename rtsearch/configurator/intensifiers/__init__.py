"""Intensifiers decide which algorithms run on which problems."""

from rtsearch.configurator.final_round import FINALISTS_PER_REPEAT
from rtsearch.configurator.intensifiers.base import Intensifier, SampleEvaluator
from rtsearch.configurator.intensifiers.full_evaluation import FullEvaluation
from rtsearch.configurator.intensifiers.racing import Racing
from rtsearch.definition.schema import SearchTable, ValidationTable
from rtsearch.evaluation import Objective

__all__ = ["Intensifier", "SampleEvaluator", "build_default_intensifier"]


def build_default_intensifier(search: SearchTable, objective: Objective) -> Intensifier:
    """Return the intensifier that `search.racing` selects."""
    if not search.racing:
        return FullEvaluation()
    has_final_round = search.repeats > 1 or search.resampling != "never"
    return Racing(
        objective, search.survivor_count or (FINALISTS_PER_REPEAT if has_final_round else ValidationTable().top)
    )
