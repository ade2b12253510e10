"""Learning rules: which expanded states have their h updated, and to which values."""

from blocks.agents.lookahead.episode import Episode
from blocks.configuration.registry import learning


@learning
def local(episode: Episode) -> None:
    """Update only the agent's state, to the frontier's backed-up value, as in LRTA*."""
    episode.raise_h(episode.state(0), episode.value())


@learning
def rtaa(episode: Episode) -> None:
    """Update every expanded state to the frontier's backed-up value minus wc·g, as in RTAA*."""
    value = episode.value()
    for index in range(episode.size()):
        state = episode.state(index)
        episode.raise_h(state, value - episode.wc * episode.g(state))


@learning
def dijkstra(episode: Episode) -> None:
    """Update each expanded state from its settled neighbours, in Dijkstra order from the frontier, as in LSS-LRTA*."""
    episode.begin_sweep()
    while True:
        state = episode.next_inward()
        if state < 0:
            break
        episode.raise_h(state, episode.settled_value(state))
        episode.settle(state)
