"""Selection of the finalists: the algorithms of a search that are validated."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rtsearch.store import Store, StoredStudy, Trial

MAX_FRONT_FINALISTS = 20


@dataclass(frozen=True)
class Finalists:
    trials: list[Trial]
    """Sorted by training score, best first. An algorithm occurs once for each family that found it."""
    repeat_incumbents: dict[str, list[str]]
    """The incumbent of each repeat, by family. Empty if there is only one repeat."""

    @classmethod
    def from_store(cls, store: Store, study: StoredStudy, group: str) -> Finalists:
        definition, objectives = study.definition, study.groups[group]["objectives"]
        top, repeats = definition.validation.top, definition.search.repeats
        selected: dict[tuple[str, str], Trial] = {}
        repeat_incumbents = {}
        for family in definition.list_families(group):
            filters: dict[str, Any] = {"group": group, "family": family, "complete": True}
            if len(objectives) > 1:
                front = study.get_objective(group).get_pareto_front(store.ranking(study, **filters))
                best = _subsample_front(front, objectives, max(top, MAX_FRONT_FINALISTS))
            else:
                best = store.ranking(study, top, **filters)
            if repeats > 1:
                by_repeat = [store.trials(study, repeat=repeat, **filters) for repeat in range(repeats)]
                incumbents = [min(trials, key=_get_finalist_sort_key) for trials in by_repeat if trials]
                repeat_incumbents[family] = [trial.algorithm for trial in incumbents]
                best += incumbents
            for trial in best:
                selected.setdefault((family, trial.algorithm), trial)
        return cls(sorted(selected.values(), key=_get_finalist_sort_key), repeat_incumbents)

    @property
    def algorithms(self) -> list[str]:
        return list(dict.fromkeys(trial.algorithm for trial in self.trials))


def _get_finalist_sort_key(trial: Trial) -> tuple[float, ...]:
    """Order as `Trial.sort_key` does, but with all trials of the final round first."""
    return (not trial.final, *trial.sort_key)


def _subsample_front(front: list[Trial], objectives: Sequence[str], max_count: int) -> list[Trial]:
    """Return up to `max_count` evenly spaced trials of `front`, with both extremes and no duplicate points."""
    by_point: dict[tuple[float, ...], Trial] = {}
    for trial in front:
        by_point.setdefault(tuple(trial.metrics[name] for name in objectives), trial)
    front = list(by_point.values())
    return [front[index] for index in np.linspace(0, len(front) - 1, min(max_count, len(front))).round().astype(int)]
