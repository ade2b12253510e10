"""Compiles exported agents with GCC and Mono, and compares their moves with the kernel's."""

import os
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import blocks
from support.naive_formulas import generate_expression
from support.random_problems import MOVE_TERRAIN_CASES, generate_algorithm, generate_problem, generate_weighted_problem

MAX_MOVES, PROBLEM_COUNT = 300, 4
CASE_COUNT = int(os.environ.get("RTSEARCH_TEST_EXPORT_CASES", 24))
WARNINGS = ["-Wall", "-Wextra", "-Wshadow", "-pedantic", "-Werror"]
COMPILERS = {
    "c": ["gcc", "-std=c99", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"],
    "c++": ["g++", "-x", "c++", "-O1", "-fexpensive-optimizations", "-march=native"],  # may fuse multiply and add
}


def generate_case(rng, index):
    """Return an algorithm and its problems. The index selects the family, the move rule and the terrain."""
    family, (moves, terrain) = index % 6, MOVE_TERRAIN_CASES[(index // 6 + index) % 6]
    values = {"choice": str(rng.choice(["least", "least", "swerve"]))}
    values["lookahead"] = str(rng.choice(["astar", "astar", "greedy", "breadth"])) if family in (1, 3, 4) else "none"
    if family in (2, 3):
        roles = [role for role in ("choice", "priority", "value", "heuristic") if rng.random() < 0.6]
        values |= {f"{role}_formula": str(generate_expression(rng, role)) for role in roles}
    is_weighted = family == 4 or index % 12 in (0, 11)
    algorithm = generate_algorithm(rng, **values)
    if family == 5:
        algorithm = blocks.parse("found-2" if index % 12 == 5 else "boundary(walk=0.3,shortcut=true)")
    generate = generate_weighted_problem if is_weighted else generate_problem
    problems = [generate(rng, moves, terrain, 20) for _ in range(PROBLEM_COUNT)]
    return algorithm, [replace(problem, edge_cost=problems[0].edge_cost) for problem in problems]


@pytest.fixture(scope="module")
def cases():
    rng = np.random.default_rng(0)
    return [generate_case(rng, index) for index in range(CASE_COUNT)]


def export_cases(cases, language, directory, suffix):
    paths = []
    for index, (algorithm, (problem, *_)) in enumerate(cases):
        edge_cost = None if problem.costs is None else problem.edge_cost
        text = blocks.export_algorithm(
            algorithm, language, moves=problem.moves, terrain=problem.terrain, edge_cost=edge_cost, name=f"case{index}"
        )
        paths.append(directory / f"case{index}{suffix}")
        paths[-1].write_text(text, encoding="utf-8")
    return paths


def assert_makes_kernel_moves(command, cases):
    numbers = []
    for _, problems in cases:
        numbers.append(len(problems))
        for seed, problem in enumerate(problems):
            numbers += [
                *problem.free.shape[::-1],
                *problem.start,
                *problem.goal,
                seed,
                MAX_MOVES,
                problem.grid.min_cost,
            ]
            numbers += (problem.free * (1.0 if problem.costs is None else problem.costs)).ravel().tolist()
    process = subprocess.run(command, input=" ".join(map(str, numbers)), capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    lines = iter(process.stdout.splitlines())
    for algorithm, problems in cases:
        for seed, problem in enumerate(problems):
            *coordinates, cost = map(float, next(lines).split())
            trace = problem.trace(algorithm, MAX_MOVES, seed)
            description = algorithm, problem.moves, problem.terrain, problem.costs is not None
            assert coordinates == np.ravel(problem.to_cells(trace.states[1:])).tolist(), description
            assert cost == trace.costs[-1], description


def run_compiler(command):
    if not shutil.which(command[0]):
        pytest.skip(f"needs {command[0]}")
    process = subprocess.run(command, capture_output=True, text=True)
    assert process.returncode == 0, process.stdout + process.stderr


@pytest.mark.parametrize("compiler", COMPILERS)
def test_exported_c_makes_the_kernel_moves(cases, compiler, tmp_path):
    lines = []
    for path, (_, problems) in zip(export_cases(cases, "c", tmp_path, ".h"), cases, strict=True):
        arguments = "is_free, costs" if problems[0].costs is None else "read_cost, costs, min_cost"
        lines += [f'#include "{path.name}"'] * 2
        lines += [f"#define NAME {path.stem}", f"#define MAP_ARGUMENTS {arguments}", '#include "driver.c"']
    lines += ["int main(void) {", *(f"case{index}_run();" for index in range(len(cases))), "}\n"]
    (tmp_path / "main.c").write_text("\n".join(lines))
    program = tmp_path / "main"
    run_compiler([*COMPILERS[compiler], *WARNINGS, "-I", Path(__file__).parent, f"{program}.c", "-o", program, "-lm"])
    assert_makes_kernel_moves([program], cases)


def test_exported_csharp_makes_the_kernel_moves(cases, tmp_path):
    paths, program = export_cases(cases, "csharp", tmp_path, ".cs"), tmp_path / "main.exe"
    run_compiler(["mcs", "-warnaserror", f"-out:{program}", Path(__file__).with_name("Driver.cs"), *paths])
    assert_makes_kernel_moves(["mono", program, *(f"Case{index}Agent" for index in range(len(cases)))], cases)


def test_only_the_blocks_in_use_are_emitted():
    text = blocks.export_algorithm("LRTA*")
    assert "rts_lop_min" in text
    assert [word for word in ("queue", "expendable", "preferred", "lop_avg", "formula", "sense") if word in text] == []


@pytest.mark.parametrize(
    ("algorithm", "options", "message"),
    [
        ("RTAA*(200us)", {}, "time limit"),
        ("LRTA*", {"language": "rust"}, "unknown language 'rust'"),
        ("LRTA*", {"moves": "hex"}, "unknown move rule"),
        ("LRTA*", {"edge_cost": "sum"}, "unknown edge_cost"),
        ("LRTA*", {"name": "a b"}, "identifier"),
        ("f-hat(8)", {}, "the lookahead block corrected cannot be exported"),
    ],
)
def test_invalid_arguments_are_refused(algorithm, options, message):
    with pytest.raises(blocks.InputError, match=message):
        blocks.export_algorithm(algorithm, **options)


def test_plugin_is_refused():
    @blocks.lop
    def halfway(values):
        return (values.least() + values.greatest()) / 2

    with pytest.raises(blocks.InputError, match="the lop block halfway cannot be exported"):
        blocks.export_algorithm("halfway(c+h)")


def test_command_infers_the_language_from_the_suffix(cli, tmp_path):
    assert cli("export", "found-1", "--out", "Unit.cs", "--moves", "cardinal").exit_code == 0
    expected = blocks.export_algorithm("found-1", "csharp", moves="cardinal")
    assert (tmp_path / "Unit.cs").read_text(encoding="utf-8") == expected
    assert cli("export", "found-1", "--language", "c").stdout == blocks.export_algorithm("found-1")
