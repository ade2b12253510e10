from itertools import product

import numpy as np
import pytest

import blocks
from rtsearch.analysis.effects import build_ablation_path, compute_effects, group_levels


def test_importance_equals_known_variance_fraction_in_full_factorial():
    points = [{"w": w, "da": da, "lop": lop} for w, da, lop in product((1, 2), (False, True), ("min", "max"))] * 200
    scores = np.exp([2 * point["w"] + point["da"] for point in points])
    importances = {effect.parameter: effect.importance for effect in compute_effects(points, scores)}
    assert list(importances) == ["w", "da", "lop"]
    assert importances == pytest.approx({"w": 0.8, "da": 0.2, "lop": 0}, abs=0.002)


def test_noise_has_no_importance_on_average():
    rng = np.random.default_rng(0)
    points = [{"w": w} for w in rng.uniform(1, 10, 60)]
    assert np.mean([compute_effects(points, rng.lognormal(size=60))[0].importance for _ in range(100)]) < 0.04


@pytest.mark.parametrize("trial_count", [8, 10, 12])
def test_continuous_parameters_with_one_trial_per_value_are_binned(trial_count):
    rng = np.random.default_rng(0)
    importances = []
    for _ in range(100):
        w, wc = rng.uniform(1, 10, (2, trial_count))
        effects = compute_effects(
            [{"w": w_value, "wc": wc_value} for w_value, wc_value in zip(w, wc, strict=True)], np.exp(w)
        )
        importances.append({effect.parameter: effect.importance for effect in effects})
    assert 0.6 < np.mean([by_parameter["w"] for by_parameter in importances]) < 0.95
    assert np.mean([by_parameter["wc"] for by_parameter in importances]) < 0.12


def test_importance_is_withheld_without_replicates():
    points = [
        {"lop": lop, "w": 1.5 + index, "da": index > 1} for index, lop in enumerate(["min", "max", "avg", "second"])
    ]
    effects = compute_effects(points, np.array([1.0, 1, 5, 5]))
    assert [effect.parameter for effect in effects] == ["da", "lop", "w"]
    assert [effect.importance for effect in effects] == pytest.approx([1, np.nan, np.nan], nan_ok=True)


def test_conditional_parameter_importance_excludes_its_condition():
    points = ([{"agent": "boundary"}] + [{"agent": "learning", "w": w} for w in (1, 2)]) * 20
    effects = compute_effects(points, np.array([2.0, 20, 20] * 20))
    assert [effect.importance for effect in effects] == pytest.approx([1, 0])


def test_many_numeric_values_are_binned_in_order():
    labels, trial_levels, _ = group_levels([None, *range(16, 0, -1)])
    assert labels == ["1–4", "5–8", "9–12", "13–16"]
    assert trial_levels.tolist() == [-1, *np.repeat([3, 2, 1, 0], 4)]


def test_an_ablation_adds_one_parameter_at_a_time():
    path = build_ablation_path(blocks.parse("median(7*c+h)+E"))
    assert [change for change, _ in path] == ["LRTA*", "wc = 7", "lop = median", "expendable = on"]


@pytest.mark.parametrize(
    "notation", ["LRTA*", "boundary(0.2,4)", "RTAA*(50us)", "min(3*c+h)+astar(9,commit=one)+rtaa+da"]
)
def test_an_ablation_leads_from_lrta_to_the_algorithm(notation):
    changes, steps = zip(*build_ablation_path(blocks.parse(notation)), strict=True)
    assert (steps[0], steps[-1]) == (blocks.parse("LRTA*"), blocks.parse(notation))
    assert all(changes) and len(set(steps)) == len(steps)
