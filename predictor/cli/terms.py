"""Accepting a provider's terms, by command or at a prompt."""

import sys
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from predictor.cli.terminal import print_notes

if TYPE_CHECKING:
    from leagues.errors import ProviderRequiredError


def accept_terms(
    provider: Annotated[str, Argument(metavar="PROVIDER", help="Such as football-data.")],
    revoke: Annotated[bool, Option("--revoke", help="Remove the stored acceptance.")] = False,
) -> None:
    """Show a provider's terms and accept them, so that its data are used by default."""
    from leagues.download.terms import get_decision_path, store_decision
    from leagues.errors import UserError
    from leagues.providers import DOWNLOADS

    choices = [name for name, downloads in DOWNLOADS.items() if downloads.terms_to_accept]
    if provider not in choices:
        raise UserError(f"{provider!r} has no terms to accept. Use {', '.join(choices)}.")
    if revoke:
        store_decision(provider, None)
        print_notes(f"{provider} is no longer used by default.")
        return
    print(DOWNLOADS[provider].terms_to_accept)
    store_decision(provider, "accepted")
    print_notes(f"Accepted, and stored in {get_decision_path(provider)}. {provider} is now used by default.")


def prompt_for_terms(error: "ProviderRequiredError") -> bool:
    """On a terminal, ask once for the terms that would resolve `error`. Return whether they were accepted."""
    from leagues.download.terms import read_decision, store_decision
    from leagues.providers import DOWNLOADS

    provider = next((remedy.pending_terms for remedy in error.remedies if remedy.pending_terms), None)
    is_interactive = sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()
    if provider is None or not is_interactive or read_decision(provider):
        return False
    print_notes(error.cause, DOWNLOADS[provider].terms_to_accept)
    print(f"Accept these terms and use {provider} from now on? [y/N] ", end="", file=sys.stderr, flush=True)
    answer = sys.stdin.readline()
    is_accepted = answer.strip().lower() in ("y", "yes")
    if answer:  # End of input is no decision.
        store_decision(provider, "accepted" if is_accepted else "declined")
    return is_accepted
