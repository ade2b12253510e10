"""The exception for invalid input, and helpers that format error messages."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Invalid input. The message names the location or parameter, the constraint and the value."""


def format_suggestion(word: str, candidates: Iterable[str]) -> str:
    """Return the end of a message about an unknown `word`: the closest of `candidates`, or else all of them."""
    candidates_by_lowercase = {name.lower(): name for name in candidates}
    matches = get_close_matches(word.lower(), candidates_by_lowercase, n=1)
    return (
        f"did you mean {candidates_by_lowercase[matches[0]]!r}?"
        if matches
        else f"known: {', '.join(candidates_by_lowercase.values())}"
    )


def check_choice(noun: str, value: object, choices: Collection[str]) -> None:
    """Raise InputError, with a suggestion, unless `value` is one of `choices`."""
    if not (isinstance(value, str) and value in choices):
        raise InputError(f"unknown {noun} {value!r}; {format_suggestion(str(value), choices)}")


def format_count(count: int, noun: str) -> str:
    """Return `count` with the singular or plural of `noun`, such as `1 problem` or `2,500 problems`."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"
