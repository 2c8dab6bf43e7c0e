"""Ratings between seasons, with the user's preseason priors applied.

The model applies a prior at a team's first match of the season. Until then, only a forecast reflects it.
"""

import pandas as pd

import leagues
from leagues.catalog import is_cup
from leagues.schema.columns import SIDES
from leagues.text import format_count
from predictor.models import Kalman
from predictor.models.ensembles.stacked import Stacked
from predictor.models.kalman.ratings import RatingsTable

_PLACEHOLDER_OPPONENT = "(an opponent)"


def apply_preseason_priors(
    ratings: pd.DataFrame, model: object, matches: pd.DataFrame, day: pd.Timestamp, league: str | None = None
) -> tuple[pd.DataFrame, list[str]]:
    """Rate each team whose next season has priors as it will start that season.

    Args:
        ratings: The model's ratings of all teams.
        model: A model that is fitted on the results before `day`.
        matches: The results and all fixtures, which determine each team's next season and league.
        day: The as-of day of the ratings.
        league: The league on whose mean the ratings are centred.

    Returns:
        The ratings, and a note if any of them changed.
    """
    if isinstance(model, Stacked) and model.memory:  # An ensemble's ratings are its first member's.
        model = model.memory.members[0]
    if not isinstance(model, Kalman) or model.memory is None or not model.settings_["priors"]:
        return ratings, []
    prior_seasons = {season for by_season in model.settings_["priors"].values() for season in by_season}
    current = ratings.set_index("team")[["league", "season"]]
    upcoming = _find_next_seasons(current, matches, day, prior_seasons)
    is_new_season = upcoming["season"] > current["season"][upcoming.index]
    pending_teams = upcoming.index[upcoming["season"].isin(prior_seasons) & is_new_season]
    if pending_teams.empty:
        return ratings, []

    affected = upcoming[current["league"][upcoming.index].isin(current["league"][pending_teams])]
    fixtures = affected.assign(home=affected.index, away=_PLACEHOLDER_OPPONENT, date=day, neutral=True)
    fixtures = leagues.as_fixtures(fixtures.reset_index(drop=True), model.memory.sport.name)
    forecasts = model.predict(fixtures).set_index("home").reindex(affected.index)
    team_names = model.memory.encoders["teams"].names.to_pylist()
    scale = pd.Series(RatingsTable(model.memory, league).kernel_scale, team_names)[affected.index]
    unadjusted = model.ratings(league).set_index("team")["rating"][affected.index]  # Without overrides.
    change = forecasts["home_rating"] * scale - unadjusted
    # A forecast's ratings are not centred, so each league keeps its mean.
    change -= change.groupby(current["league"]).transform("mean")
    shift = ratings["team"].map(change).fillna(0)
    deviation = ratings["team"].map(forecasts["home_deviation"] * scale).fillna(ratings["deviation"])

    table = ratings.assign(rating=ratings["rating"] + shift, deviation=deviation)
    for name in table.columns.intersection(["attack", "defence"]):
        table[name] += shift / 2
    table = table.sort_values(["rating", "team"], ascending=[False, True], ignore_index=True)
    table["rank"] = table.groupby("pool").cumcount() + 1
    subject = format_count(len(pending_teams), "team is rated as it", "teams are rated as they")
    season = upcoming["season"][pending_teams].max()
    return table, [f"{subject} will start the season {season}, given your priors."]


def _find_next_seasons(
    current: pd.DataFrame, matches: pd.DataFrame, day: pd.Timestamp, prior_seasons: set[int]
) -> pd.DataFrame:
    """Return the `league` and `season` in which each active team of `current` plays next, indexed by team."""
    fixtures = matches[(matches["date"] >= day) & ~matches["league"].map(is_cup).astype(bool)]
    appearances = fixtures.melt(["date", "league", "season"], list(SIDES), value_name="team")
    next_matches = appearances.sort_values("date", kind="stable").drop_duplicates("team").set_index("team")
    parts = [current.iloc[:0]]
    for league, teams in current.groupby("league"):
        if is_cup(str(league)):
            continue
        league_fixtures = fixtures[fixtures["league"] == league]
        if len(league_fixtures):
            season = league_fixtures["season"].iat[0]
            row_mask = next_matches.index.isin(teams.index) & (next_matches["season"] == season)
            parts.append(next_matches.loc[row_mask, ["league", "season"]])
        else:
            last_season = teams["season"].max()
            season = last_season + 1 if last_season + 1 in prior_seasons else last_season
            parts.append(teams.loc[teams["season"] >= season - 1, ["league"]].assign(season=season))
    return pd.concat(parts)
