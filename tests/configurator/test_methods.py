"""A search method is one entry of `METHODS`, with its own sampler and intensifier."""

from rtsearch.configurator.intensifiers import Intensifier
from rtsearch.definition.methods import METHODS, Method
from support.study_builders import build_small_study, load_stored_trials


class FirstChallengerIntensifier(Intensifier):
    """Runs the first challenger of a batch on the whole sample, and the others on 2 problems."""

    evaluates_whole_sample = False

    def __init__(self, search, objective):
        pass

    def evaluate_challengers(self, challengers, evaluator):
        return evaluator.run_algorithms(challengers[:1], evaluator.sample_size) + evaluator.run_algorithms(
            challengers[1:], 2
        )

    def record_trials(self, trials):
        pass


def test_new_method_needs_only_a_table_entry(tmp_path, monkeypatch):
    method = Method(
        METHODS["random"].sampler_factory,
        f"{__name__}:FirstChallengerIntensifier",
        keys=("trials",),
        default_batch_size=3,
    )
    monkeypatch.setitem(METHODS, "custom", method)
    study = build_small_study(tmp_path / "test.db", "custom", {"trials": 6})
    study.run()
    expected = [(30, True), (2, False), (2, False)] * 2
    assert [(trial.problem_count, trial.complete) for trial in load_stored_trials(study)] == expected
