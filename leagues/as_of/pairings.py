"""Which listed pairings were still undetermined on a past day.

Listing such a fixture leaks a later result. No source dates a draw, so a round counts as drawn once the
matches before it are over. A tie is all the knockout matches between two teams: legs, replays or a series.
"""

import numpy as np
import pandas as pd

from leagues.diagnostics import Argument
from leagues.errors import UserError
from leagues.rules.bracket import Bracket
from leagues.rules.loading import load_rules
from leagues.rules.schema import Rules, Table
from leagues.schema.columns import SIDES
from leagues.schema.matches import is_played
from leagues.schema.visibility import CALLED_OFF
from leagues.sports import get_table_sport
from leagues.text import format_count

_MAX_GUARANTEED_GAMES = 4
"""No series guarantees more games than a best-of-seven."""


def find_undetermined_fixtures(matches: pd.DataFrame, day: pd.Timestamp) -> pd.Series:
    """Return a mask of the `matches` whose listing would leak a result from `day` on."""
    is_undetermined = np.zeros(len(matches), bool)
    rows = matches.reset_index(drop=True)
    rows = rows[~rows["status"].isin(CALLED_OFF)]
    is_later_result = pd.Series(is_played(rows) & (rows["date"] >= day))
    # Only a season that was saved after `day` can leak.
    is_saved_later = is_later_result.groupby([rows["league"], rows["season"]]).transform("any")
    for _, season in rows[is_saved_later.eq(True)].groupby(["league", "season"]):
        is_undetermined[_find_undetermined_in_season(season, day)] = True
    return pd.Series(is_undetermined, matches.index)


def _find_undetermined_in_season(season: pd.DataFrame, day: pd.Timestamp) -> list[int]:
    """Return index labels. The shipped rules identify post-split rounds, and play-offs that are unmarked."""
    year = int(season["season"].iat[0])
    try:
        rules = load_rules(get_table_sport(season), str(season["league"].iat[0]), year)
    except UserError:
        rules = Rules(table=Table())
    tournaments = [season]
    if rules.halves:
        tournaments = [half for _, half in season.groupby(season["date"].dt.year > year)]
    table = rules.table or Table()
    labels: list[int] = []
    for rows in tournaments:
        if table.games:
            rows = mark_playoffs(rows, table)
        elif table.meetings and not table.groups and (rules.split or rules.knockout):
            is_extra_meeting = rows.groupby(_get_pair_ids(rows)).cumcount() >= table.meetings
            if not rules.split:
                rows = rows.assign(playoff=rows["playoff"] | is_extra_meeting)
            elif (rows["date"][~is_extra_meeting & ~rows["playoff"]] >= day).any():
                labels += list(rows.index[is_extra_meeting & (rows["date"] > day)])
        if (rows["playoff"] & (rows["date"] >= day)).any():
            labels += list(find_undrawn_rows(rows, rules, day))
    return labels


def _get_pair_ids(rows: pd.DataFrame) -> pd.Series:
    """Return an integer for each row's unordered pair of teams."""
    pairs = pd.Series([frozenset(pair) for pair in zip(rows["home"], rows["away"], strict=True)])
    return pd.Series(pd.factorize(pairs)[0], rows.index)


def mark_playoffs(rows: pd.DataFrame, table: Table) -> pd.DataFrame:
    """Return one season's `rows` with `playoff` set for the games after each team's first `table.games`.

    A game that is marked as a play-off in mid-season, such as the NBA Cup final, is in neither phase and is
    dropped.
    """
    regular = rows[~rows["playoff"] & ~rows["status"].isin(CALLED_OFF)]
    teams = pd.Series(regular[list(SIDES)].to_numpy().ravel())
    is_extra = (teams.groupby(teams).cumcount() >= table.games).to_numpy()
    is_home_extra, is_away_extra = is_extra.reshape(-1, 2).T
    # Extra games of every team, or of only one side of a game, are something else, such as friendlies.
    if teams[is_extra].nunique() < teams.nunique() and (is_home_extra == is_away_extra).all():
        rows = rows.assign(playoff=rows["playoff"] | rows.index.isin(regular.index[is_home_extra]))
        regular = regular[~is_home_extra]
    last_regular_dates = regular.melt("date", list(SIDES)).groupby("value")["date"].max()
    is_mid_season = rows["date"] < last_regular_dates.reindex(rows["home"]).to_numpy()
    return rows[~(rows["playoff"] & is_mid_season)]


def find_undrawn_rows(season: pd.DataFrame, rules: Rules, day: pd.Timestamp) -> pd.Index:
    """Return the index labels of the matches whose pairing was not set on `day`.

    Args:
        season: One competition's season in date order, with its knockout matches marked in `playoff`.
        rules: The competition's rules.
        day: The as-of date.
    """
    pending = season[season["date"] >= day]
    if "stage" in pending and pending["stage"].ne("third_place").any():  # It determines no later pairing.
        pending = pending[pending["stage"].ne("third_place")]
    next_date = pending["date"].min()
    ties = _label_ties(season[season["playoff"]])
    is_undrawn = ties["round_start"] > next_date
    is_undrawn |= _has_earlier_pending_tie(ties, day) | _is_conditional_game(ties, day)
    if any(round_.pairing != "bracket" for round_ in rules.knockout.values()):
        # Every pairing depends on the whole previous round, whether or not the source labels the rounds.
        is_undrawn |= ties["date"].groupby(_get_bracket_depths(ties)).transform("min") > next_date
    if rules.cup or rules.table is None:  # Its draws are held some time after the previous round.
        is_undrawn |= ties["round_start"] > day + pd.Timedelta(days=rules.known_days)
    elif Bracket(rules).is_later_field_size(len({*ties["home"], *ties["away"]})):
        is_undrawn |= ties["date"].min() > day  # An unlisted round sets these pairings.
    labels = ties.index[is_undrawn & (ties["date"] > day)]
    table_games = season[~season["playoff"]]
    is_qualifying = next_date < table_games["date"].min()
    return labels.union(table_games.index) if is_qualifying else labels


def check_draw_known(
    title: str, start: pd.Timestamp, qualifying_dates: pd.Series, rules: Rules, day: pd.Timestamp
) -> None:
    """Raise UserError if a cup's first draw may not have been known on the past `day`.

    Args:
        title: The competition and season, for the message.
        start: The date of the first match of the main stage.
        qualifying_dates: The dates of the matches outside the main stage.
        rules: The competition's rules. A draw is known at most `rules.known_days` before `start`.
        day: The as-of date.
    """
    if qualifying_dates.between(day, start).any() or day < start - pd.Timedelta(days=rules.known_days):
        raise UserError(
            f"The draw of {title} may not have been known on {day:%Y-%m-%d}. Set ",
            Argument("as_of"),
            f" after its earlier rounds, and at most {format_count(rules.known_days, 'day')}"
            f" before {start:%Y-%m-%d}.",
        )


def _label_ties(playoffs: pd.DataFrame) -> pd.DataFrame:
    """Add the columns `tie`, an integer id, and `round_start`, the first date of the tie's round."""
    ties = playoffs.assign(tie=_get_pair_ids(playoffs))
    rounds = pd.Series("", ties.index)
    for column in ("round", "stage"):  # The stage takes precedence, since a round may be only a leg.
        if column in ties:
            rounds = ties[column].astype(object).where(ties[column].notna() & ties[column].ne(""), rounds)
    rounds = rounds.astype(str).groupby(ties["tie"]).transform("first")
    return ties.assign(round_start=ties["date"].groupby(rounds).transform("min"))


def _get_bracket_depths(ties: pd.DataFrame) -> pd.Series:
    """Return, for each match, the length of the longest chain of ties that leads to its own, inclusive."""
    team_depths: dict[str, int] = {}
    tie_depths: dict[int, int] = {}
    for home, away, tie in ties.drop_duplicates("tie")[["home", "away", "tie"]].itertuples(index=False):
        depth = max(team_depths.get(home, 0), team_depths.get(away, 0)) + 1
        tie_depths[tie] = team_depths[home] = team_depths[away] = depth
    return ties["tie"].map(tie_depths)


def _has_earlier_pending_tie(ties: pd.DataFrame, day: pd.Timestamp) -> pd.Series:
    """Return a mask of the matches in which either team must first win another tie."""
    has_earlier_tie = pd.Series(False, ties.index)
    next_ties: dict[str, int] = {}
    for label, home, away, tie in ties.loc[ties["date"] >= day, ["home", "away", "tie"]].itertuples():
        has_earlier_tie[label] = {next_ties.setdefault(home, tie), next_ties.setdefault(away, tie)} != {tie}
    return has_earlier_tie


def _is_conditional_game(ties: pd.DataFrame, day: pd.Timestamp) -> pd.Series:
    """Return a mask of replays and "if necessary" games, which not every tie of their round reached."""
    by_tie = ties.groupby("tie")
    guaranteed_counts = by_tie["date"].transform("size").groupby(ties["round_start"]).transform("min")
    played_counts = (ties["date"] < day).groupby(ties["tie"]).transform("sum")
    game_indices = by_tie.cumcount()
    is_beyond_guarantee = game_indices >= guaranteed_counts.clip(upper=_MAX_GUARANTEED_GAMES)
    return is_beyond_guarantee & (game_indices > played_counts)
