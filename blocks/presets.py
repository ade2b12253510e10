"""Looks up the published name of an algorithm, and its caveat in comparisons."""

import re

from blocks.agents.selection import select_agent_kind
from blocks.configuration.algorithm import Algorithm, parse
from blocks.configuration.named_algorithms import PRESETS
from blocks.configuration.parameter import format_episode_limit, format_value

NOT_AGENT_CENTRED = "not agent-centred"
NOT_REAL_TIME = "not agent-centred, and unbounded per move"
_WORD = re.compile(r"[\w.]+")


def name_of(algorithm: Algorithm) -> str | None:
    """Look up the published name of an algorithm.

    Args:
        algorithm: The result of `parse` or `Algorithm.of`.

    Returns:
        The name with its arguments, such as `RTAA*(32)`, or None if no preset equals `algorithm`.
    """
    values, words = algorithm.parameters, set(_WORD.findall(str(algorithm)))
    texts = {name.rpartition(".")[2]: format_value(value) for name, value in values.items()}
    if algorithm.timed:
        texts["n"] = format_episode_limit(values)
    for preset in PRESETS.values():
        if texts.keys() >= set(preset.arguments):
            text = preset.notation.format(**texts)
            # The canonical text omits default arguments. The test of words avoids most of the slow parses.
            if words.issubset(_WORD.findall(text)) and parse(text) == algorithm:
                return preset.format_call(**texts)
    return None


def describe_caveat(algorithm: Algorithm) -> str:
    """Describe how an algorithm departs from agent-centred, real-time search.

    Args:
        algorithm: The result of `parse` or `Algorithm.of`.

    Returns:
        `NOT_REAL_TIME`, `NOT_AGENT_CENTRED`, or "" if it does not.
    """
    kind = select_agent_kind(algorithm)
    return NOT_REAL_TIME if not kind.is_real_time else "" if kind.is_agent_centred else NOT_AGENT_CENTRED
