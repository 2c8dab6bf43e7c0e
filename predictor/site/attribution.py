"""The providers to credit for a table's data, and whether their odds may be redistributed."""

import pandas as pd

from leagues.providers import PROVIDERS
from leagues.schema.metadata import get_metadata
from leagues.synthetic.league import SIMULATED_LEAGUE

_PROVIDERS_BY_NAME = {provider.name: provider for provider in PROVIDERS}


def list_credits(matches: pd.DataFrame) -> list[str]:
    """Return the publishers of `matches`, each with its licence if that is an open one."""
    credits = []
    for provider in map(_PROVIDERS_BY_NAME.get, get_metadata(matches).providers):
        if provider and provider.credit:
            is_open = provider.terms.startswith("CC")
            credits.append(f"{provider.credit} ({provider.terms})" if is_open else provider.credit)
    return list(dict.fromkeys(credits))


def can_show_odds(matches: pd.DataFrame, league: str) -> bool:
    """Return whether a site may show the odds of `league`, or the market probabilities, which reveal them.

    Merged rows do not record whose odds they hold, so every provider that supplied any must allow it.
    """
    names = [name for name, has_odds in get_metadata(matches).providers.items() if has_odds]
    if not names:
        return league == SIMULATED_LEAGUE
    providers = map(_PROVIDERS_BY_NAME.get, names)
    return all(provider and provider.allows_odds_redistribution for provider in providers)
