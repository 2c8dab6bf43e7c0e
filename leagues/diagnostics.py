"""Typed diagnostics: messages that the Python API, the command line and the site each format."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Self, TypeAlias


@dataclass(frozen=True)
class Argument:
    """A parameter of the Python API that a message refers to. The command line prints its option instead.

    Attributes:
        name: The parameter's name, such as "as_of".
        value: The suggested value, or None to name the parameter alone.
        python_text: What Python callers use in place of an option that only the command line has.
    """

    name: str
    value: object = None
    python_text: str | None = None

    def __str__(self) -> str:
        if self.python_text:
            return self.python_text
        return f"`{self.name}`" if self.value is None else f"{self.name}={self.value!r}"


MessagePart: TypeAlias = str | Argument | Exception


class Diagnostic(str):
    """A message whose arguments and remedy stay separable. As a string, it is worded for Python callers.

    String operations return plain text, so combine diagnostics by nesting or with `join_diagnostics`.

    Args:
        parts: Text, arguments, and other diagnostics or errors, which are concatenated.
        remedy: The parts of a sentence that says what to change. Published pages omit it.
    """

    parts: tuple[str | Argument, ...]
    remedy: tuple[str | Argument, ...]

    def __new__(cls, *parts: MessagePart, remedy: Iterable[MessagePart] = ()) -> Self:
        statement, remedy_parts = tuple(map(_unwrap_error, parts)), tuple(map(_unwrap_error, remedy))
        diagnostic = super().__new__(cls, _concatenate(statement, remedy_parts, str))
        diagnostic.parts, diagnostic.remedy = statement, remedy_parts
        return diagnostic


def format_diagnostic(message: MessagePart, format_argument: Callable[[Argument], str]) -> str:
    """Return `message` as plain text, with each argument spelled by `format_argument`."""
    message = _unwrap_error(message)
    if isinstance(message, Argument):
        return format_argument(message)
    if isinstance(message, Diagnostic):
        return _concatenate(message.parts, message.remedy, format_argument)
    return message


def strip_remedy(message: MessagePart) -> str:
    """Return `message` without its remedies, for readers who cannot change the run."""
    message = _unwrap_error(message)
    return "".join(map(strip_remedy, message.parts)) if isinstance(message, Diagnostic) else str(message)


def join_diagnostics(messages: Iterable[MessagePart], separator: str = " ") -> Diagnostic:
    """Join `messages` as `str.join` does, keeping their arguments and remedies."""
    parts: list[MessagePart] = []
    for message in messages:
        parts += [separator, message]
    return Diagnostic(*parts[1:])


def _unwrap_error(part: MessagePart) -> str | Argument:
    if not isinstance(part, Exception):
        return part
    return part.args[0] if part.args and isinstance(part.args[0], Diagnostic) else str(part)


def _concatenate(
    parts: tuple[str | Argument, ...],
    remedy: tuple[str | Argument, ...],
    format_argument: Callable[[Argument], str],
) -> str:
    all_parts = (*parts, " ", *remedy) if remedy else parts
    return "".join(format_diagnostic(part, format_argument) for part in all_parts)
