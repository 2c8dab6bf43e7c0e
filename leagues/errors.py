"""Errors that a user can cause and correct. The command line prints each as one line and exits with 2."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import NamedTuple

from leagues.diagnostics import Argument, Diagnostic, MessagePart, join_diagnostics


class UserError(ValueError):
    """An invalid argument or input. The message names the cause and the fix.

    Args:
        parts: The pieces of the message, which are concatenated.
    """

    def __init__(self, *parts: MessagePart) -> None:
        super().__init__(Diagnostic(*parts))


class DataError(UserError):
    """A source that cannot be parsed, or that fails validation. `parts` are the pieces of the message."""


class NotMatchesError(DataError):
    """A file that holds something other than matches. Reading a directory skips it, with a note."""


class NoKnownTeamsError(NotMatchesError):
    """A schedule in which every match has a placeholder for a team."""

    def __init__(self, source_name: str) -> None:
        super().__init__(source_name, ": it lists no match whose teams are known.")


class OddsError(UserError):
    """Invalid odds, or an invalid probability. `parts` are the pieces of the message."""


class DownloadError(UserError):
    """A provider's file that neither the network nor the cache has. `parts` are the pieces of the message."""


class NotFoundError(DownloadError):
    """A file that the provider reports as nonexistent."""


class InvalidResponseError(DownloadError):
    """A response whose content is unusable."""


class Remedy(NamedTuple):
    """A way to enable a provider. Its fields are JSON types, because a table's metadata store it.

    Attributes:
        instruction: What the user must do. It is empty if `providers` is the whole remedy.
        pending_terms: The provider whose terms the instruction accepts, if any.
        providers: The value that the `provider` argument needs as well, if any.
    """

    instruction: str
    pending_terms: str | None = None
    providers: Sequence[str] = ()

    def describe(self) -> Diagnostic:
        """Return the steps as one clause."""
        argument = Diagnostic("pass ", Argument("provider", list(self.providers))) if self.providers else ""
        return join_diagnostics(filter(None, (self.instruction, argument)), " and ")


class ProviderRequiredError(UserError):
    """Data that the enabled providers lack.

    Args:
        cause: What is missing, as a sentence.
        remedies: The ways to enable other providers.
    """

    _override_hint: tuple[MessagePart, ...] = ()

    def __init__(self, cause: str, remedies: Iterable[Remedy] = ()) -> None:
        self.cause = cause
        self.remedies = list(remedies)
        instructions = join_diagnostics((remedy.describe() for remedy in self.remedies), ", or ")
        default = "download again later, or add a file of the missing results"
        super().__init__(cause, " To get current data, ", instructions or default, ".", *self._override_hint)

    def __reduce__(self) -> tuple[type, tuple[str, list[Remedy]]]:
        return type(self), (self.cause, self.remedies)


class StaleDataError(ProviderRequiredError):
    """A downloaded league that lacks more than one round of results.

    Args:
        cause: What is missing, as a sentence.
        remedies: The ways to enable other providers.
    """

    _override_hint = (" ", Argument("allow_stale", True), " uses the outdated data anyway.")


def format_suggestion(text: str, choices: Iterable[str]) -> str:
    """Return " Did you mean X?" with the `choices` most similar to `text`, or "" if none is similar."""
    choices_by_key = {choice.lower(): choice for choice in choices}
    similar = get_close_matches(text.lower(), choices_by_key, n=2, cutoff=0.7)
    similar = similar or [key for key in choices_by_key if text and text.lower() in key][:3]
    return f" Did you mean {' or '.join(repr(choices_by_key[key]) for key in similar)}?" if similar else ""


def require_choice(parameter_name: str, value: object, choices: Iterable[str]) -> None:
    """Raise UserError, naming `parameter_name` and the valid `choices`, unless `value` is one of them."""
    options = list(choices)
    if value not in options:
        suggestion = format_suggestion(str(value), options)
        raise UserError(f"Unknown {parameter_name} {value!r}.{suggestion} Use {', '.join(options)}.")


def format_season_ranges(seasons: list[int]) -> str:
    """Format the sorted `seasons` as runs of consecutive years, as in "1999 to 2015, 2020"."""
    starts = [season for season in seasons if season - 1 not in seasons]
    ends = [season for season in seasons if season + 1 not in seasons]
    return ", ".join(str(a) if a == b else f"{a} to {b}" for a, b in zip(starts, ends, strict=True))
