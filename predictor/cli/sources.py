"""The options that name a command's data sources, and the seasons to download for them."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from predictor.cli.options import WindowOptions, declare_choice, declare_file, parse_pairs
from predictor.cli.outputs import find_model_files
from predictor.cli.terminal import print_notes

if TYPE_CHECKING:
    import pandas as pd

    from leagues.catalog import League

_MAX_HORIZON_DAYS = 3660


def _validate_sport(name: str | None) -> str | None:
    """Return the canonical name of a sport. The import waits for a value, to keep `--help` fast."""
    if name is None:
        return None
    from leagues.sports import get_sport

    return get_sport(name.lower()).name


def find_source_league(source: str) -> "League | None":
    """Return the league that `source` names, or None for a file, a directory or a simulated league."""
    from leagues.loaders.sources import DEMOS, resolve_league

    return None if source.lower() in DEMOS else resolve_league(source)


def _is_path(source: str) -> bool:
    from leagues.loaders.sources import DEMOS

    return source.lower() not in DEMOS and not find_source_league(source)


@dataclass
class SourceOptions:
    """The arguments of `leagues.load`."""

    sources: Annotated[
        list[str],
        Argument(metavar="SOURCE...", help="League names, files, directories, or demo (simulated)."),
    ]
    sport: Annotated[
        str | None,
        Option(metavar="NAME", callback=_validate_sport, help="A file's sport, such as soccer or generic."),
    ] = None
    provider: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Download only from this provider; odds-api adds live odds. Repeatable."),
    ] = None
    offline: Annotated[bool, Option("--offline", help="Download nothing, and use the cache.")] = False
    refresh: Annotated[bool, Option("--refresh", help="Download everything again.")] = False
    allow_stale: Annotated[
        bool, Option("--allow-stale", help="Forecast even if a download lacks more than a round of results.")
    ] = False
    column: Annotated[
        list[str] | None, Option(metavar="FIELD=HEADER", help="Map a field to a header, as in home=Heim.")
    ] = None
    date_order: Annotated[
        Literal["dmy", "mdy"] | None, declare_choice("Day or month first, in a date like 01/02/2024.")
    ] = None
    aliases: Annotated[
        Path | None, declare_file("Team aliases: on each line a team, then its other names.")
    ] = None
    covariate: Annotated[
        list[str] | None, Option(metavar="NAME", help="A column of yours that is known before the match.")
    ] = None
    evidence: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="A post-match statistic of yours, in home_NAME and away_NAME."),
    ] = None
    priors: Annotated[Path | None, declare_file("Preseason priors: each team's expected wins or rating.")] = (
        None
    )
    details: Annotated[bool, Option("--details", help="List what was dropped or repaired.")] = False

    @property
    def has_user_inputs(self) -> bool:
        return bool(self.covariate or self.evidence or self.priors)

    @property
    def named_leagues(self) -> list["League"]:
        return list(filter(None, map(find_source_league, self.sources or ())))

    @property
    def read_options(self) -> dict[str, Any]:
        """The arguments of `leagues.read` that also apply to a fixtures file."""
        columns = parse_pairs("--column", self.column, "home=Heim")
        return {"columns": columns, "date_order": self.date_order, "aliases": self.aliases}

    def load(
        self,
        seasons: Iterable[int] | None = None,
        *,
        warm_up: bool = True,
        prices_on: str | None = None,
        as_of: str | None = None,
    ) -> "pd.DataFrame":
        """Return the match table.

        Args:
            seasons: The seasons of a named league to download. None is the default history up to today.
            warm_up: Whether to add a few earlier seasons to learn from.
            prices_on: The day for which live odds are needed. They cost credits, so None requests none.
            as_of: The day on which the downloads must be fresh. None makes no such check.
        """
        import leagues
        from leagues.providers import FEEDS

        providers = [name for name in self.provider or () if prices_on or name not in FEEDS]
        for unused in set(self.provider or ()) - set(providers):
            print_notes(f"{unused} was not queried, since this command needs no live odds.")
        if self.details:
            logging.getLogger("leagues").setLevel(logging.INFO)
        return leagues.load(
            self.sources,
            season=seasons,
            warm_up=warm_up,
            provider=providers,
            prices_on=prices_on,
            as_of=as_of,
            offline=self.offline,
            refresh=self.refresh,
            allow_stale=self.allow_stale,
            sport=self.sport,
            known_before=self.covariate or (),
            statistics=self.evidence or (),
            **self.read_options,
        )

    def load_as_of(self, as_of: str | None, days: int = 0, *, live_odds: bool = False) -> "pd.DataFrame":
        """Return the match table for forecasts from `as_of`, by default today, to `days` later."""
        from leagues.io.dates import parse_day

        seasons = None
        if as_of is not None:
            first_day = parse_day(as_of, "day")
            last_day = first_day + timedelta(days=min(max(days, 0), _MAX_HORIZON_DAYS))
            seasons = range(_get_download_season(first_day), _get_download_season(last_day) + 1)
        day = as_of or "today"
        return self.load(seasons, prices_on=day if live_odds else None, as_of=day)

    def load_each_league(self, seasons: Iterable[int] | None = None) -> dict[str, "pd.DataFrame"]:
        """Return one table per league. A named league keeps its neighbouring divisions; files are split."""
        paths = [name for name in self.sources if _is_path(name)]
        names = [name for name in self.sources if name not in paths]
        tables = {name: replace(self, sources=[name]).load(seasons) for name in names}
        if paths:
            for league, matches in replace(self, sources=paths).load().groupby("league"):
                label = f"{league} (files)" if league in names else league
                tables[label] = matches.reset_index(drop=True)
        return tables

    def list_seasons(self, window: WindowOptions, *, warm_up: bool = True) -> list[int] | None:
        """Return the seasons to download for `window`, or None for the default history up to today."""
        from leagues.io.dates import parse_day
        from leagues.loaders.season_ranges import get_earliest_season, list_seasons_until

        if window.season or not self.named_leagues or not (window.start or window.end):
            return window.season
        last_day = parse_day(window.end or "today", "last day")
        first_day = parse_day(window.start, "first day") if window.start else last_day
        last_season = _get_download_season(last_day)
        first_season = _get_download_season(first_day)
        if not warm_up:  # A warm-up already includes an earlier season that ran late.
            first_season = get_earliest_season(first_day, self.named_leagues[0].sport)
        if window.start:
            return list(range(first_season, last_season + 1))
        return list_seasons_until(first_season, last_season, self.list_history_providers(), warm_up=warm_up)

    def list_history_providers(self) -> set[str]:
        """Return the providers that decide how far back the default history goes."""
        from leagues.loaders.selection import select_providers

        requested = self.provider or []
        providers = set()
        for league in self.named_leagues:
            names = select_providers(league, requested)
            providers.update([name for name in names if name in requested] or names[:1])
        return providers

    def list_input_paths(self, model_specs: list[str] | None = None) -> list[str | Path]:
        """Return the files and directories that a run with these `--model` options reads."""
        source_paths = filter(_is_path, self.sources or ())
        return [
            *find_model_files(model_specs or ()),
            *source_paths,
            *filter(None, [self.aliases, self.priors]),
        ]


@dataclass
class OptionalSourceOptions(SourceOptions):
    sources: Annotated[
        list[str] | None, Argument(metavar="[SOURCE...]", help="The sources of results and odds.")
    ] = None  # type: ignore[assignment]


def _get_download_season(day: "pd.Timestamp") -> int:
    """Return the season of `day` before the sport is known. Downloads use seasons that start in July."""
    from leagues import calendar, sports

    return int(calendar.get_season_of_day(day, sports.GENERIC.name))
