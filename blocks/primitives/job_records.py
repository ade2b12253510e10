"""The input and output records of a kernel."""

from enum import IntEnum
from typing import Annotated

import numpy as np

from blocks.primitives.record_types import Int32, Struct, build_dtype

NO_LIMIT = np.iinfo(np.int64).max
CURVE_RUNS = (1, 2, 4, 10, 30, 100, 300, 1000)
"""The run numbers at which `Outcome` has a field `cost_N`."""
Float32 = Annotated[float, np.float32]


class Job(Struct):
    """One algorithm on one problem."""

    algorithm: int  # an index into the algorithms that are passed with the jobs
    domain: int  # an index into the domains
    start: int
    goal: int
    max_cost: float  # may be infinite
    max_moves: int  # may be NO_LIMIT
    seed: Annotated[np.uint64, np.uint64]  # for random tie-breaking
    expansions_per_move: float  # the planning speed for `Outcome.goal_time`; 0 leaves that unmeasured
    max_runs: int  # if above 1, solved runs are repeated with the learned values, and give one outcome
    stops_on_convergence: bool  # a run that learns nothing is the last
    goal_period: int  # if positive, the goal makes a random move after this many moves of the agent; grids only


class Outcome(Struct):
    """The result of one run. Databases store the field names."""

    cost: float
    moves: int
    expansions: int
    episodes: int
    visited: int  # the number of distinct states that the agent moved from
    increase: float  # the total increase in h
    restarts: int
    seconds: float  # planning time; this field and the next three are 0 outside timing mode
    seconds_p99: float  # the 99th percentile of the planning time per episode
    overruns: int  # the number of episodes that exceeded the time limit
    limit_used: float  # the median fraction of the time limit used by the episodes that timed out
    end: Annotated[int, np.uint8]  # a TerminationReason
    overflowed: bool  # whether any h became infinite
    # The fields from here to `cost_1000` are 0 unless `Job.max_runs` exceeds 1. The others then describe the last run.
    is_unconverged: bool  # the last run was unsolved, increased h or found an obstacle
    runs: Int32
    total_cost: float
    # The cost of run N, or of the last run. They are not an array, so that outcomes convert to tuples and tables.
    cost_1: Float32
    cost_2: Float32
    cost_4: Float32
    cost_10: Float32
    cost_30: Float32
    cost_100: Float32
    cost_300: Float32
    cost_1000: Float32
    goal_time: float  # the goal achievement time, in move durations


JOB, OUTCOME = build_dtype(Job), build_dtype(Outcome)


class TerminationReason(IntEnum):
    """Why a run ended. Databases store the values."""

    RUNNING = 0
    SOLVED = 1
    CUTOFF = 2
    MAX_MOVES = 3
    DEAD_END = 4
    MEMORY = 5
    INTERRUPTED = 6
    NOT_A_NUMBER = 7
    NEEDS_RESIZE = 8  # never final: the run resumes after its tables have grown
    LOOP = 9  # in a provably infinite cycle; the counts are those at max_cost or max_moves
