"""A read-only view of the stored results for one group of problems."""

import math
from dataclasses import replace

from rtsearch.analysis.labels import canonicalise_notation
from rtsearch.analysis.result_rows import build_group_labels
from rtsearch.analysis.units import get_axis_label, get_axis_scale
from rtsearch.analysis.validation.result import Validation
from rtsearch.evaluation import Result
from rtsearch.store import Sample, Store, StoredStudy, Trial


class GroupView:
    def __init__(self, store: Store, study: StoredStudy, name: str, validation: Validation) -> None:
        self.store, self.study, self.name = store, study, name
        self.objectives: list[str] = study.groups[name]["objectives"]
        self.objective = self.objectives[0]
        self.label, self.scale = get_axis_label(self.objective), get_axis_scale(self.objective)
        self.trials = store.trials(study, group=name, final=False)
        self.scored_trials = [trial for trial in self.trials if math.isfinite(trial.score)]
        self.ranking = store.ranking(study, group=name) if self.trials else []
        self.validation = replace(
            validation,
            rows=[row for row in validation.rows if row["group"] == name],
            sets=[row for row in validation.sets if row["group"] == name],
            ablation=[row for row in validation.ablation if row["group"] == name],
            term_ablation=[row for row in validation.term_ablation if row["group"] == name],
            pairs=[row for row in validation.pairs if row["group"] == name],
        )
        self.labels = build_group_labels(store, study, validation, name)
        self._samples: dict[str, Sample] = {}

    def load_sample(self, key: str) -> Sample:
        if key not in self._samples:
            self._samples[key] = self.store.sample(self.study, key)
        return self._samples[key]

    def load_result(self, trial: Trial) -> Result:
        return self.store.result(self.study, self.load_sample(trial.sample), trial.algorithm)

    def get_baseline_scores(self) -> dict[str, float]:
        """Return each baseline's training score by notation, from the trials or from the validation."""
        baseline_notations = set(map(canonicalise_notation, ["LRTA*", *self.study.definition.baseline_notations]))
        scores = {
            trial.algorithm: trial.score
            for trial in self.ranking
            if trial.complete and trial.algorithm in baseline_notations
        }
        for row in self.validation.rows:
            if row["role"] in ("baseline", "named"):
                scores[row["algorithm"]] = row["search_score"]
        return scores
