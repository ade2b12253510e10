"""The search over formulas: its space, its cycle of phases, and the analysis of its results."""

import numpy as np
import pytest

import blocks
import rtsearch
from blocks import InputError
from blocks.configuration.formulas.formula import build_formula, count_nodes, parse_formula
from rtsearch.analysis.formulas import list_term_removals
from rtsearch.configurator.synthesis import schedule
from rtsearch.configurator.synthesis.growth import propose_terms
from rtsearch.configurator.synthesis.schedule import Phase
from rtsearch.definition.formula_terms import BASE_TERM, join_terms, split_terms
from rtsearch.definition.space import Space
from support.study_builders import build_small_study, load_optuna_study, load_stored_trials

BATCH_SIZE = 8
FEATURES = ["c", "straight", "wall_left1", "excess"]
SPACE = {
    "wc": {"low": 1, "high": 10},
    "expendable": [False, True],
    "choice_formula": {"features": FEATURES, "size": 45},
}
SHORT_CYCLE = (Phase.TUNE, Phase.TUNE, Phase.RANK, Phase.PRUNE, Phase.TUNE, Phase.VARY)


@pytest.fixture(autouse=True)
def shorten_schedule(monkeypatch):
    monkeypatch.setattr(schedule, "CYCLE", SHORT_CYCLE)
    monkeypatch.setattr(schedule, "OPENING", (Phase.START, Phase.VARY, Phase.SCREEN, Phase.SELECT))


def build_study(db, generation_count=12, search=(), space=SPACE, **overrides):
    search = {"trials": BATCH_SIZE * generation_count, "batch": BATCH_SIZE, "racing": True, **dict(search)}
    return build_small_study(db, "synthesis", search, space=space, **overrides)


@pytest.mark.parametrize("role", ["choice", "priority", "value", "heuristic"])
@pytest.mark.parametrize("size", [7, 40, 400])
def test_grown_formulas_are_in_the_space_and_split_into_their_terms(role, size):
    dimension = Space({f"{role}_formula": {"size": size}}).formula_dimensions[f"{role}_formula"]
    rng, weights = np.random.default_rng(size), {BASE_TERM: 1.0}
    for _ in range(4):
        weights |= {term: float(rng.integers(2, 99)) for term in propose_terms(dimension, weights, rng)}
        formula = build_formula(join_terms(weights), role)
        assert len(weights) > 1
        assert formula.node_count <= count_nodes(join_terms(weights)) <= size
        assert formula.text in dimension
        assert build_formula(join_terms(split_terms(formula.expression)), role).text == formula.text


def test_each_term_removal_omits_exactly_one_term():
    removals = list_term_removals(blocks.parse("LRTA*+choice[base-2*turn+(0<excess)*(3*c-visited)]"))
    assert {description: algorithm.parameters["choice_formula"] for description, algorithm in removals} == {
        f"choice[{term}]": parse_formula(remainder, "choice").text
        for term, remainder in {
            "base": "-2*turn+(0<excess)*(3*c-visited)",
            "-2*turn": "base+(0<excess)*(3*c-visited)",
            "3*c*(0<excess)": "base-2*turn-(0<excess)*visited",
            "-visited*(0<excess)": "base-2*turn+(0<excess)*3*c",
        }.items()
    }


def test_extended_search_on_other_workers_equals_an_uninterrupted_one(tmp_path):
    uninterrupted = build_study(tmp_path / "uninterrupted.db")
    uninterrupted.run(workers=1)
    build_study(tmp_path / "extended.db", search={"trials": 37}).run(workers=2)
    extended = build_study(tmp_path / "extended.db")
    extended.run(workers=3)
    expected, actual = (
        [(trial.final, trial.algorithm, trial.score) for trial in load_stored_trials(study)]
        for study in (uninterrupted, extended)
    )
    assert actual == expected
    assert len(load_optuna_study(extended).trials) == 12 * BATCH_SIZE


def test_search_improves_on_its_start_and_reports_sizes_and_terms(tmp_path):
    study = build_study(tmp_path / "test.db", 15, validation={"on": ["rest"], "top": 1, "against": ["LRTA*"]})
    findings = study.run(workers=1)
    formulas = [parse_formula(trial.parameters["choice_formula"], "choice") for trial in load_stored_trials(study)]
    assert all(formula.node_count <= 45 and formula.features <= {"base", *FEATURES} for formula in formulas)
    winner, baseline = findings.validation.rows
    assert winner["suboptimality"] < baseline["suboptimality"]

    points = [(row["nodes"], row["suboptimality"], row["size_front"]) for row in findings.results if row["final"]]
    assert len({node_count for node_count, _, _ in points}) > 2
    for node_count, score, is_on_front in points:
        better = [(size, other) for size, other, _ in points if size <= node_count and other <= score]
        assert is_on_front == (set(better) == {(node_count, score)})

    complete, *removals = findings.validation.term_ablation
    assert complete["algorithm"] == str(findings.best)
    assert len(removals) == len(split_terms(findings.best.formulas["choice"].expression))
    for row in removals:
        assert row["difference"] == pytest.approx(row["suboptimality"] - complete["suboptimality"])
    report = rtsearch.load_report(study.name, db=study.db)
    assert [row["change"] for row in report.table("terms")] == [row["change"] for row in [complete, *removals]]
    assert [row["nodes"] for row in report.table("sizes")] == sorted(size for size, _, is_on in points if is_on)


def test_search_continues_from_the_terms_of_its_start(tmp_path):
    start = "min(3*c+h)+choice[base+0.5*straight]+E"
    study = build_study(tmp_path / "test.db", 2, {"start": [start]}, SPACE | {"wc": 3, "expendable": True})
    study.run(workers=1)
    trials = load_stored_trials(study, final=False)
    assert trials[0].algorithm == trials[BATCH_SIZE].algorithm == start


def test_features_that_the_domain_lacks_are_dropped():
    def check_compatibility(algorithm):
        rtsearch.evaluation.check_supported([algorithm], problems)

    problems = rtsearch.load_problems("tiles(size=3,count=2)")
    assert Space(SPACE, check=check_compatibility).formula_dimensions["choice_formula"].features == ("c", "excess")
    with pytest.raises(InputError, match="must include one that the problems have"):
        Space({"choice_formula": {"features": ["turn"]}}, check=check_compatibility)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"sise": 20}, "unknown key 'sise'"),
        ({"size": 401}, "size must be"),
        ({"features": "c"}, "features must be a list"),
        ({"features": ["beam_min"]}, "unknown feature 'beam_min'"),
        ({"operators": [["<"]]}, "unknown operator"),
        ("base+turn", "need each other"),
    ],
)
def test_invalid_formula_entry_is_rejected(tmp_path, table, message):
    with pytest.raises(InputError, match=message):
        build_study(tmp_path / "test.db", space={"choice_formula": table}).run()


def test_other_methods_reject_a_formula_entry(tmp_path):
    with pytest.raises(InputError, match="need each other"):
        build_small_study(tmp_path / "test.db", "random", space=SPACE).run()
