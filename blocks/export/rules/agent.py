"""The fields of an exported agent, and the functions that each target language supplies."""

from collections.abc import Callable
from typing import Annotated

type Byte = int
type Long = int
type Unsigned = int  # 64 bits, with wraparound


class Settings:
    """Constants at export time. The names are those of the algorithm's parameters and of `LookaheadSettings`."""

    w: float
    wc: float
    b: float
    n: int
    da: bool
    a: bool
    expendable: bool
    bridge: bool
    random_ties: bool
    commit_one: bool
    follows_priority_formula: bool
    uses_min_backup: bool
    target_is_queue_minimum: bool
    is_reactive: bool
    has_lookahead: bool
    is_terrain_unknown: bool
    is_cardinal: bool
    cuts_corners: bool
    is_weighted: bool
    target_weight: float
    # The blocks, without their parameters.
    agent: Callable[..., int]
    lookahead: Callable[..., float]
    learning: Callable[..., None]
    choice: Callable[..., float]
    lop: Callable[..., float]
    heuristic: Callable[..., float]
    # Each formula is substituted as an expression over the local variables.
    choice_formula: float
    priority_formula: float
    value_formula: float
    heuristic_formula: float
    has_choice_formula: bool
    has_priority_formula: bool
    has_value_formula: bool
    has_heuristic_formula: bool


class Agent(Settings):
    """An array is annotated with its length: a constant, or the name of a field. Unread fields are omitted."""

    x: int
    y: int
    goal_x: int
    goal_y: int
    cost: float
    is_stuck: bool
    width: int
    height: int
    min_cost: float
    stride: int
    cell_count: int
    cell: int
    goal: int
    last_direction: int
    offsets: Annotated[list[int], 8]
    flags: Annotated[list[Byte], "cell_count"]
    legal_moves: Annotated[list[Byte], "cell_count"]
    h_values: Annotated[list[float], "cell_count"]
    cell_costs: Annotated[list[float], "cell_count"]
    sensed_episodes: Annotated[list[Long], "cell_count"]
    touched_count: int
    touched_cells: Annotated[list[int], "cell_count"]
    agent_state: Annotated[list[float], 32]

    candidate_capacity: int
    candidate_count: int
    candidates: Annotated[list[int], "candidate_capacity"]
    candidate_c: Annotated[list[float], "candidate_capacity"]
    candidate_h: Annotated[list[float], "candidate_capacity"]
    h_increases: Annotated[list[float], "candidate_capacity"]
    scores: Annotated[list[float], "candidate_capacity"]
    is_preferred: Annotated[list[bool], "candidate_capacity"]
    beam_size: int
    beam: Annotated[list[float], "candidate_capacity"]
    scratch: Annotated[list[float], "candidate_capacity"]

    h0_min: float
    excess: float
    peak: float
    age: float

    episode_count: Long
    rng_state: Unsigned
    backup_target: int
    g_values: Annotated[list[float], "cell_count"]
    last_moves: Annotated[list[Byte], "cell_count"]
    orders: Annotated[list[int], "cell_count"]
    depths: Annotated[list[int], "cell_count"]
    search_flags: Annotated[list[Byte], "cell_count"]
    expanded_count: int
    expanded: Annotated[list[int], "candidate_capacity"]
    generated_count: int
    generated: Annotated[list[int], "candidate_capacity"]
    path_length: int
    path: Annotated[list[Byte], "candidate_capacity"]
    queue_capacity: int
    queue_size: int
    queue_keys: Annotated[list[Long], "queue_capacity"]
    queue_ties: Annotated[list[Long], "queue_capacity"]


PUBLIC_FIELDS = {
    "x": "the agent's column",
    "y": "the agent's row",
    "cost": "the cost of its moves since the start",
    "is_stuck": "true once it has proved that the goal is unreachable",
}


def read_map(agent: Agent, x: int, y: int) -> float:
    """Call the game's callback. The result is 0 for a blocked cell; otherwise its cost, or 1 on a uniform grid."""
    raise NotImplementedError


def get_bits(value: float) -> Long:
    """Return the IEEE 754 representation of `value`."""
    raise NotImplementedError


def to_long(value: int) -> Long:
    raise NotImplementedError
