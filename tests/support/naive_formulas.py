"""An independent evaluator of formulas, and a one-step agent that uses it. Both follow docs/formulas.md literally."""

import math

from blocks.configuration.formulas.features import FEATURES, list_features
from blocks.configuration.syntax_tree import Number, Operation, Variable

DIRECTIONS = [(-1, -1), (0, -1), (1, -1), (1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0)]
HALF_ROOT = math.sqrt(2) / 2
COSINES = [1, HALF_ROOT, 0, -HALF_ROOT, -1, -HALF_ROOT, 0, HALF_ROOT]
OPERATIONS = {
    ("+", 2): lambda a, b: a + b,
    ("-", 2): lambda a, b: a - b,
    ("-", 1): lambda a: -a,
    ("*", 2): lambda a, b: a * b,
    ("/", 2): lambda a, b: a / b if b else 0.0,
    ("<", 2): lambda a, b: float(a < b),
    ("<=", 2): lambda a, b: float(a <= b),
    (">", 2): lambda a, b: float(a > b),
    (">=", 2): lambda a, b: float(a >= b),
    ("==", 2): lambda a, b: float(a == b),
    ("min", 2): lambda a, b: a if a < b else b,
    ("max", 2): lambda a, b: a if a > b else b,
    ("abs", 1): abs,
    ("sqrt", 1): lambda a: math.sqrt(abs(a)),
    ("if", 3): lambda a, b, c: b if a else c,
}


def generate_expression(rng, role, depth=4, on_grid=True, constants=(0, 1, -1, 2, 0.5, -3.25, 7)):
    if depth == 0 or rng.random() < 0.1:
        names = [name for name in list_features(role) if on_grid or not FEATURES[name].needs_grid]
        return Number(float(rng.choice(constants))) if rng.random() < 0.3 else Variable(str(rng.choice(names)))
    choices = [*OPERATIONS, *[("+", 2), ("*", 2), ("-", 2)] * 3]
    operator, arity = choices[rng.integers(len(choices))]
    return Operation(
        operator, tuple(generate_expression(rng, role, depth - 1, on_grid, constants) for _ in range(arity))
    )


def evaluate_expression(node, features):
    if isinstance(node, Number):
        return node.value
    if isinstance(node, Variable):
        return float(features[node.name])
    return OPERATIONS[node.operator, len(node.operands)](
        *(evaluate_expression(each, features) for each in node.operands)
    )


def clamp_value(value, low, high):
    return OPERATIONS["min", 2](OPERATIONS["max", 2](value, low), high)


def walk_with_formulas(algorithm, problem, max_moves):
    """Return the cells that `min(wc*c+h)` with the formulas of `algorithm` visits."""
    formulas = {role: formula.expression for role, formula in algorithm.formulas.items()}
    height, width = problem.free.shape
    learned, path, last_direction = {}, [problem.start], None
    progress = {"h0_min": math.inf, "peak": 0.0, "stall": 0}

    def is_free(x, y):
        return 0 <= x < width and 0 <= y < height and problem.free[y, x]

    def is_legal(x, y, dx, dy):
        if (
            dx
            and dy
            and (
                problem.moves == "cardinal"
                or (problem.moves == "octile" and not (is_free(x + dx, y) and is_free(x, y + dy)))
            )
        ):
            return False
        return is_free(x + dx, y + dy)

    def compute_distances(cell):
        return {"dx": abs(cell[0] - problem.goal[0]), "dy": abs(cell[1] - problem.goal[1])}

    def compute_h0(cell):
        h0 = problem.h0(cell)
        if "heuristic" not in formulas:
            return h0
        return clamp_value(
            evaluate_expression(formulas["heuristic"], {"base": h0, "h0": h0} | compute_distances(cell)), 0, 1000 * h0
        )

    while path[-1] != problem.goal and len(path) <= max_moves:
        x, y = cell = path[-1]
        h0 = compute_h0(cell)
        if h0 < progress["h0_min"]:
            progress = {"h0_min": h0, "peak": 0.0, "stall": -1}
        excess = h0 - progress["h0_min"]
        progress |= {"excess": excess, "peak": max(progress["peak"], excess), "stall": progress["stall"] + 1}
        neighbours = [(x + dx, y + dy) for dx, dy in DIRECTIONS]
        legal = [is_legal(x, y, *offset) for offset in DIRECTIONS]
        goal_x, goal_y = problem.goal[0] - x, problem.goal[1] - y
        distance = math.sqrt(goal_x**2 + goal_y**2)
        goal_x, goal_y = goal_x / distance, goal_y / distance
        scores, beam = {}, []
        for direction in filter(legal.__getitem__, range(8)):
            neighbour, (dx, dy) = neighbours[direction], DIRECTIONS[direction]
            c = math.sqrt(dx * dx + dy * dy)
            h = max(compute_h0(neighbour), learned.get(neighbour, 0))
            features = progress | compute_distances(neighbour) | {
                "base": c + h, "c": c, "g": c, "depth": 1, "h": h, "h0": compute_h0(neighbour),
                "delta_h0": compute_h0(neighbour) - h0, "visited": neighbour in learned, "diagonal": dx * dy != 0,
                "straight": 0 if last_direction is None else COSINES[direction - last_direction],
                "turn": 0 if last_direction is None else COSINES[(direction - last_direction - 2) % 8],
                "toward": dx / c * goal_x + dy / c * goal_y, "bearing": dy / c * goal_x - dx / c * goal_y,
            }  # fmt: skip
            for suffix, offset in {"left1": -1, "left2": -2, "right1": 1, "right2": 2}.items():
                features[f"wall_{suffix}"] = not legal[(direction + offset) % 8]
                features[f"visited_{suffix}"] = neighbours[(direction + offset) % 8] in learned
            scores[direction] = c + h
            if "choice" in formulas and cell not in learned:
                scores[direction] = max(
                    OPERATIONS["min", 2](evaluate_expression(formulas["choice"], features), 1e300), -1e300
                )
            beam.append(algorithm.parameters["wc"] * c + h)
        value = min(beam)
        if "value" in formulas:
            total = 0.0
            for item in beam:  # `sum` compensates for rounding
                total += item
            statistics = {
                "beam_min": value,
                "beam_mean": total / len(beam),
                "beam_max": max(beam),
                "beam_size": len(beam),
            }
            value = clamp_value(
                evaluate_expression(formulas["value"], progress | statistics | {"base": value}), value, value + 1e4
            )
        learned[cell] = max(value, h0, learned.get(cell, 0))
        last_direction = min(scores, key=scores.get)
        path.append(neighbours[last_direction])
    return path
