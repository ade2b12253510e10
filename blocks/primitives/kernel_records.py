"""The records that a kernel works on. Everything that a run needs is in them, so it can stop and go on at any move."""

import numpy as np

from blocks.jit.priority_queue import OVERFLOW_HEAP
from blocks.primitives.job_records import JOB, OUTCOME

EPSILON = 1e-4
"""A smaller rise in h is rounding."""
MAX_STATES = 2**24
"""A run that has touched this many states of a domain other than a grid is stopped."""
MAX_BLOCK_PARAMETERS = 16


def _build_dtype(**fields: object) -> np.dtype:
    return np.dtype(list(fields.items()), align=True)


def _declare_fields(kind: type, names: str) -> dict[str, type]:
    return dict.fromkeys(names.split(), kind)


# A block in use: its place among the kernel's blocks of its kind, and its own parameters.
BLOCK = _build_dtype(index=np.int64, parameters=(np.float64, (MAX_BLOCK_PARAMETERS,)))

SETTINGS = _build_dtype(
    **_declare_fields(np.float64, "w wc b"),
    n=np.int64,
    time_limit_ns=np.float64,  # nanoseconds
    learning_time_ratio=np.float64,  # what an agent's own starts from
    **_declare_fields(np.bool_, "da a expendable bridge random_ties commit_one"),
    uses_min_backup=np.bool_,  # the lop is `min` over the whole beam
    uses_default_choice=np.bool_,  # the choice is the least c + h among all
    target_is_queue_minimum=np.bool_,  # the target is the state that A* would expand next
    **dict.fromkeys(["lop", "choice", "heuristic", "lookahead", "learning", "agent"], BLOCK),
)

# A grid's arrays and move rule, or what a kernel must know of another domain.
DOMAIN = _build_dtype(
    **_declare_fields(np.int64, "legal_move_masks padded_cells stride size degree last_state"),
    diagonal_cost=np.float64,  # what h0 charges for one step along both axes
    **_declare_fields(np.bool_, "is_cardinal cuts_corners restarts"),
)

# The addresses of one agent's tables, which `workspace.py` describes.
TABLES = _build_dtype(
    **_declare_fields(np.int64, "h flags touched_slots keys g nodes assumed_legal_moves links slot_count"),
    **_declare_fields(np.int64, "expanded generated path entries scratch columns edges edge_capacity"),
    **_declare_fields(np.int64, "successors neighbourhood_buffer step_buffer episode_times stopped_times"),
)

NODE = _build_dtype(**_declare_fields(np.int32, "parent move order depth"))
EDGE = _build_dtype(cost=np.float64, **_declare_fields(np.int32, "source target move next_out next_in"))
LINKS = _build_dtype(**_declare_fields(np.int32, "first_out first_in"))

# The state of cycle detection in `laps.py`.
CYCLE = _build_dtype(
    start=np.int64,  # the state that later ones are compared with
    length=np.int64,  # idle episodes since `start`
    window=np.int64,  # the length at which `start` is replaced
    episodes=np.int64,  # `outcome.episodes` after the last idle episode
    proven=np.bool_,
    active=np.bool_,  # the current lookahead episode is not idle
    costs=(np.float64, (16,)),  # of the first moves since `start`
)

AGENT = _build_dtype(
    state=np.int64,
    **_declare_fields(np.float64, "x y"),  # on a grid, counted from the goal
    last_direction=np.int64,
    touched_count=np.int64,  # entries in the log
    outcome=OUTCOME,
    job=JOB,
    offsets=(np.int64, (8,)),
    domain=DOMAIN,
    tables=TABLES,
    settings=SETTINGS,
    **_declare_fields(np.int64, "job_index run_index"),
    # entries in the tables of these names
    **_declare_fields(np.int64, "remaining_path_length expanded_count generated_count edge_count"),
    rng_state=np.uint64,
    overflow_heap=OVERFLOW_HEAP,
    learning_time_ratio=np.float64,  # the time that learning takes, over the time that the search took
    **_declare_fields(np.bool_, "is_terrain_unknown timed_out skips_cycles omit_flags"),
    cycle=CYCLE,
    agent_state=(np.float64, (32,)),
)

BATCH = _build_dtype(
    **_declare_fields(np.int64, "agents jobs outcomes settings domains stop trace"),  # addresses; trail may be 0
    **_declare_fields(np.int64, "agent_count job_count run_count next_job_index max_steps trace_length"),
    **_declare_fields(np.bool_, "is_terrain_unknown timing keep_learned_values omit_flags"),
)
TRACE_ENTRY = _build_dtype(state=np.int64, cost=np.float64)
