"""Registers the agent kinds of `blocks.agents.global_search`."""

from blocks.agents.global_search.dstar_lite import DSTAR_LITE_AGENT
from blocks.agents.global_search.offline import OFFLINE_AGENT
from blocks.agents.global_search.time_bounded import TIME_BOUNDED_AGENT
from blocks.agents.kind import register_agent_kind
from blocks.configuration.parameter import Parameter

_WEIGHT_DOC = "The weight on h0 in the key."

register_agent_kind("offline", OFFLINE_AGENT, w=Parameter(1.0, low=1, high=1e9, doc=_WEIGHT_DOC))
register_agent_kind(
    "time_bounded",
    TIME_BOUNDED_AGENT,
    n=Parameter(1, low=1, high=10**9, doc="The maximum expansions per move."),
    greedy=Parameter(False, doc="The key is h0 alone."),
    w=Parameter(1.0, low=1, high=1e9, doc=_WEIGHT_DOC, applies=lambda values: not values["time_bounded.greedy"]),
    trace=Parameter(1, low=1, high=10**9, doc="A move traces at most trace * n + 2 parent pointers."),
    threshold=Parameter(False, doc="Keep the followed path until a new one is at least as costly."),
)
register_agent_kind("dstar_lite", DSTAR_LITE_AGENT)
