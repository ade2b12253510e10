"""Converts errors in user code to messages that name the file and the line."""

import inspect
import re
import textwrap
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path

from blocks.errors import InputError

_MAX_CAUSE_LENGTH = 300
_COMPOSITE_TYPE = re.compile(r"\b(Record|Episode|SearchContext|\w+Values|\w*Memory|AgentGroup)\(")


def get_source_file(function: Callable[..., object]) -> str:
    return str(inspect.unwrap(function).__code__.co_filename)


def wrap_plugin_error(error: BaseException, file: str, summary: str) -> InputError:
    """Convert an `error` raised by the code in `file` to a message with the line number, `summary` and the cause."""
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file]
    cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
    if isinstance(error, SyntaxError) and error.filename == file:
        lines, cause = [error.lineno], f"SyntaxError: {error.msg}"
    return InputError(f"{file}{f', line {lines[-1]}' if lines else ''}: {summary}: {cause}")


def _find_failed_function(text: str, functions: Sequence[Callable[..., object]]) -> Callable[..., object]:
    """Return the function that contains a line that the error `text` quotes, or else the first one that it names."""
    for file, line in re.findall(r'File "(.*)", line (\d+)', text):
        for function in functions:
            code = inspect.unwrap(function).__code__
            if Path(file).name == Path(code.co_filename).name and any(
                int(line) == each for *_, each in code.co_lines()
            ):
                return function
    return next((function for function in functions if f"{function.__qualname__} at 0x" in text), functions[0])


def _abbreviate_types(text: str) -> str:
    """Drop the fields from the names of Numba's record and tuple types."""
    while match := _COMPOSITE_TYPE.search(text):
        depth, end = 1, match.end()
        while depth and end < len(text):
            depth, end = depth + (text[end] == "(") - (text[end] == ")"), end + 1
        text = text[: match.end() - 1] + text[end:]
    return text


def wrap_compile_error(error: Exception, candidate_functions: Sequence[Callable[..., object]]) -> InputError:
    """Reduce Numba's `error` about one of `candidate_functions` to its file, line number and cause."""
    text = re.sub(r"\x1b\[[0-9;]*m", "", str(error))
    failed_function = _find_failed_function(text, candidate_functions)
    file = get_source_file(failed_function)
    lines = re.findall(rf"{re.escape(Path(file).name)}(?:\", line | \()(\d+)", text)
    # Numba nests its errors, and the innermost one states the cause.
    innermost = text.rpartition("raised a specific error:")[2] if "raised a specific error:" in text else text
    innermost = re.sub(r"(\w+Error: )?Failed in .*|^\s*\w+Error: ", "", innermost)
    cause = next((part.strip(" :") for part in innermost.splitlines() if part.strip()), type(error).__name__)
    if name := re.match(r"Untyped global name '(\w+)'", cause):
        cause = (
            f"compiled code cannot use {name[1]!r}; decorate a function with @blocks.inline, and keep data in arrays"
        )
    elif "NRT" in text or "Only accept returning of array" in text:
        cause = "compiled blocks and domains cannot create arrays, lists or strings"
    elif call := re.match(r"No implementation of function \w+\((.*)\) found for signature", cause):
        signature = re.search(r">>> (.*)", innermost)
        cause = f"unsupported call {signature[1] if signature else call[1]}"
    cause = textwrap.shorten(_abbreviate_types(cause), _MAX_CAUSE_LENGTH, placeholder=" ...")
    line = lines[0] if lines else failed_function.__code__.co_firstlineno
    return InputError(f"{file}, line {line}: {failed_function.__name__} does not compile: {cause}")
