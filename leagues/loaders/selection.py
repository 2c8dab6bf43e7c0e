"""Which providers a league is downloaded from, and how the user can enable more."""

from collections.abc import Sequence

from leagues.catalog import League
from leagues.download.terms import read_decision
from leagues.errors import ProviderRequiredError, Remedy, UserError
from leagues.providers import DOWNLOADS, list_providers


def is_unrestricted(provider: str) -> bool:
    """Return whether `provider` needs neither accepted terms nor a key."""
    return not DOWNLOADS[provider].terms_to_accept and not DOWNLOADS[provider].api_key


def is_enabled(provider: str) -> bool:
    """Return whether `provider` is used by default: it is open, its terms are accepted or its key is set."""
    if api_key := DOWNLOADS[provider].api_key:
        return bool(api_key.read())
    return is_unrestricted(provider) or read_decision(provider) == "accepted"


def list_background_leagues(league: League) -> list[League]:
    """Return the competitions that are downloaded with the cup `league`."""
    for provider in list_providers(league):
        if list_leagues := DOWNLOADS[provider].list_background_leagues:
            return list_leagues(league)
    return []


def validate_requested_providers(leagues: Sequence[League], requested: Sequence[str]) -> None:
    """Reject a `requested` provider that has none of the `leagues` and none of their background leagues."""
    related = [other for league in leagues for other in (league, *list_background_leagues(league))]
    names = list_providers(leagues[0])
    for provider in requested:
        if names and not any(provider in list_providers(league) for league in related):
            raise UserError(f"{leagues[0].name} comes from {' or '.join(names)}, not from {provider!r}.")


def select_providers(league: League, requested: Sequence[str]) -> list[str]:
    """Return the `requested` providers that have `league`, or else its enabled ones, the primary first."""
    names = list_providers(league)
    if not names:
        raise UserError(f"No provider has {league.name} to download. Pass a file of its matches.")
    selected = [name for name in requested if name in names] or list(filter(is_enabled, names))
    if not selected:
        raise ProviderRequiredError(f"{league.name} has no open data.", list_remedies(league, requested))
    return selected


def list_remedies(league: League, requested: Sequence[str]) -> list[Remedy]:
    """Return how to add each restricted provider of `league` that is not in use.

    Providers that are `requested` by name replace the enabled ones, so another must then be named too.
    """
    names = list_providers(league)
    is_overridden = any(name in names for name in requested)
    remedies = []
    for provider in names:
        if is_unrestricted(provider) or (provider in requested if is_overridden else is_enabled(provider)):
            continue
        api_key = DOWNLOADS[provider].api_key
        providers = [*requested, provider] if is_overridden else []
        if api_key and not api_key.read():
            instruction = f"set {api_key.variable} to a free key from {api_key.signup_url}"
            remedies.append(Remedy(instruction, providers=providers))
        elif is_overridden:
            remedies.append(Remedy("", providers=providers))
        else:
            remedies.append(Remedy(f"run `predictor accept-terms {provider}`", pending_terms=provider))
    return remedies
