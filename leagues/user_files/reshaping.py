"""Reshaping of other table layouts to one row per match, with the home team first."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import PurePath

import numpy as np
import pandas as pd

from leagues import teams
from leagues.arrays import BoolArray, StringArray
from leagues.errors import DataError
from leagues.io.prices import BOOKSUM_RANGE, INVALID_ODDS_CATEGORY
from leagues.io.sheet import Batch, Options, Sheet, encode_labels, to_categorical
from leagues.schema.columns import SIDES, swap_sides
from leagues.schema.prices import RESULT_ODDS
from leagues.text import index_by_word, normalize_key, normalize_text
from leagues.user_files import headers, vocabulary
from leagues.user_files.vocabulary import HEADERS_BY_FIELD, HINTS

_VENUE_BY_WORD = index_by_word(
    {"home": "home h vs vs. v", "away": "away a @ at road visitor", "neutral": "neutral n"}
)
_VENUE_BY_WORD_OR_FLAG = _VENUE_BY_WORD | index_by_word({"home": "1 true yes", "away": "0 false no"})
_PAIRING = re.compile(r"(.+?) (@|at|vs\.?|v\.?|[-–]) (.+)")
_FILE_NAME_STOP_WORD = re.compile(
    r"\d+|(game|match|team)?(logs?|s|es)?|results?|schedules?|fixtures?|scores?|seasons?|stats|data|all|my|one"
    r"|sportsref|download|export|sheet\d*|book\d*|football|soccer|basketball|hockey|and",
    re.IGNORECASE,
)
_MARKED_OPPONENT = re.compile(r"(@|at |vs\.? ) ?(.+)")


def add_derived_columns(sheet: Sheet, options: Options) -> Sheet:
    """Add a date from year, month and day, and the sides from a cell that names both or from a game id."""
    has_date = (
        "date" in options.columns or sheet.find_column(*set(HEADERS_BY_FIELD["date"]) - {"day"}) is not None
    )
    if sheet.has("year", "month", "day") and not has_date:
        year, month, day = map(sheet.get_texts, ("year", "month", "day"))
        sheet = sheet.with_column("date", np.where(year == "", "", year + "-" + month + "-" + day))
    names = headers.find_name_columns(sheet, vocabulary.parse_headers(sheet.keys))
    if headers.has_mapped_sides(options) or names.keys() & {"away", "second", "loser", "opponent"}:
        return sheet
    for index, key in enumerate(sheet.keys):
        texts = sheet.sample(index) if key in HINTS["pairing"] else []
        if texts and sum(bool(_PAIRING.fullmatch(text)) for text in texts) >= 0.9 * len(texts):
            return _add_sides_from_pairing(sheet, index, is_team_log="own" in names)
    return _add_opponents(sheet, names["own"]) if "own" in names and "home" not in names else sheet


def add_team_from_file_name(sheet: Sheet, options: Options) -> Sheet:
    """Add the column "team" to a single team's log that lists only its opponents."""
    if headers.has_mapped_sides(options) or sheet.name == "DataFrame":
        return sheet
    names = headers.find_name_columns(sheet, vocabulary.parse_headers(sheet.keys))
    date_index = sheet.find_column(*HEADERS_BY_FIELD["date"])
    if names.keys() - {"home"} != {"opponent"} or date_index is None:
        return sheet
    if "home" in names and any(x.lower() not in _VENUE_BY_WORD_OR_FLAG for x in sheet.sample(names["home"])):
        return sheet
    words = re.findall(r"[^\W_]+", PurePath(sheet.name).name.partition(".")[0])
    team = " ".join(word for word in words if not _FILE_NAME_STOP_WORD.fullmatch(word))
    has_opponent = ~sheet.is_blank(names["opponent"])
    date_codes = sheet.factorize(date_index)[0][has_opponent]
    has_several_teams = len(np.unique(date_codes)) < 0.8 * len(date_codes)
    opponent_keys = map(normalize_key, sheet.factorize(names["opponent"])[1])
    if not team or has_several_teams or normalize_key(team) in opponent_keys:
        return sheet
    team = team.title() if team.islower() else team
    options.notes.add("logs whose team is taken from the file's name", f"{sheet.name}: {team}")
    sheet = sheet.with_column("team", np.where(has_opponent, team, "").astype(object))
    for index, key in enumerate(sheet.keys):  # Alder's log may have a column "Alder score".
        suffix = key.removeprefix(normalize_key(team))
        if suffix not in ("", key) and vocabulary.parse_header(f"team{suffix}"):
            sheet.keys[index] = f"team{suffix}"
    return sheet


def _add_opponents(sheet: Sheet, team_index: int) -> Sheet:
    """Add the column "opponent" to a team log, from the other row with the same game id."""
    game_index = sheet.find_column(*HINTS["game"])
    if game_index is None:
        if sheet.find_column(*HINTS["venue"]) is not None and sheet.has("date"):
            raise DataError(
                f"{sheet.name}: this has a row for each team, but nothing joins the two rows of a game."
                " Add a column 'opponent' or 'game_id', and write the dates with their years."
            )
        return sheet
    games = pd.Series(sheet.get_texts(team_index)).groupby(sheet.factorize(game_index)[0])
    is_pair = games.transform("size") == 2
    if is_pair.mean() < 0.9:
        return sheet
    opponents = games.transform("last").where(games.cumcount() == 0, games.transform("first"))
    return sheet.with_column("opponent", opponents.where(is_pair, "").to_numpy(dtype=object))


def _add_sides_from_pairing(sheet: Sheet, index: int, *, is_team_log: bool) -> Sheet:
    first, venues, second = sheet.parse_column(index, _split_pairing, object).T
    if is_team_log:
        return sheet.with_column("venue", venues).with_column("opponent", second).with_column("team", first)
    sheet = sheet.with_column("venue", venues) if (venues == "away").any() else sheet
    return sheet.with_column("team 2", second).with_column("team 1", first)


def _split_pairing(text: str) -> tuple[str, str, str]:
    """Split "Alder - Birch" or "Birch @ Alder" into the first team, its venue and the second team."""
    match = _PAIRING.fullmatch(normalize_text(text))
    if not match:
        return "", "", ""
    if f" {match[2]} " in match[3]:
        raise ValueError(f"{text.strip()!r} can be split in two ways: give the sides a column each")
    return match[1], _VENUE_BY_WORD.get(match[2], "home"), match[3]


def read_venue_column(layout: headers.Layout) -> StringArray | None:
    """Map the venue column, and return "home", "away" or "neutral" for each row's first side, or None."""
    sheet, indices = layout.sheet, layout.indices
    if "venue" in indices:
        return sheet.parse_column(indices["venue"], _parse_venue, object)
    for index, key in enumerate(sheet.keys):
        if index in indices.values() or (key and key not in HINTS["venue"]):
            continue
        codes, words = sheet.parse(index, lambda text: text.strip().lower())
        venue_by_word = _VENUE_BY_WORD_OR_FLAG if key.endswith("home") else _VENUE_BY_WORD
        if key == "vh":
            venue_by_word = venue_by_word | {"v": "away"}
        if ("@" in words or (key and any(words))) and all(word in venue_by_word for word in words if word):
            indices["venue"] = index
            return np.array([venue_by_word.get(word, "home") for word in words], dtype=object)[codes]
        if key in ("home", "host") and layout.is_winner_first:  # The column names the home team.
            indices["venue"] = index
            is_at_home = [sheet.get_texts(index) == sheet.get_texts(indices[side]) for side in SIDES]
            return np.select(is_at_home, SIDES, "neutral").astype(object)
    return None


def _parse_venue(text: str) -> str:
    word = text.strip().lower() or "home"
    if word not in _VENUE_BY_WORD_OR_FLAG:
        raise ValueError(f"{text.strip()!r} is none of home, away, @ and neutral")
    return _VENUE_BY_WORD_OR_FLAG[word]


def extract_opponent_venue_marks(batch: Batch) -> StringArray | None:
    """Strip the mark from opponents such as "@ Birch", and return the venues, or None without marks."""
    opponents = batch.columns["away"]
    matches = [_MARKED_OPPONENT.fullmatch(name) for name in opponents.categories]
    if not any(matches):
        return None
    names = [match[2] if match else name for match, name in zip(matches, opponents.categories, strict=True)]
    batch.columns["away"] = to_categorical(opponents.codes, names)
    return np.array([_VENUE_BY_WORD[x[1].strip()] if x else "home" for x in matches], object)[opponents.codes]


def extract_home_team_marks(batch: Batch) -> StringArray | None:
    """Strip the @ from home teams such as "@Alder", and return the venues, or None without such marks."""
    sides = {side: batch.columns[side] for side in SIDES}
    is_first, is_second = (
        np.append(x.categories.str.startswith("@"), False)[x.codes] for x in sides.values()
    )
    if not (is_first | is_second).any() or (is_first & is_second).any():
        return None
    for side, names in sides.items():
        batch.columns[side] = to_categorical(names.codes, [name.lstrip("@ ") for name in names.categories])
    return np.select([is_first, is_second], SIDES, "neutral").astype(object)


def orient_by_venue(batch: Batch, venues: StringArray) -> Batch:
    """Return `batch` with its sides swapped wherever `venues` says that the first side played away."""
    table = pd.DataFrame(batch.columns)
    table["neutral"] = table.get("neutral", False) | (venues == "neutral")
    if "winner_first" in table:  # At a neutral venue, the order of the sides would still leak the result.
        table["winner_first"] = table["neutral"]
    return _replace_columns(batch, _swap_all_columns(table, venues == "away"))


def merge_team_rows(batch: Batch, venues: StringArray | None, options: Options) -> Batch:
    """Merge the two rows that a team log has for each match.

    Args:
        batch: A row per team and match, with the team as `home` and its opponent as `away`.
        venues: Where each row's team played, or None to treat all matches as neutral.
        options: Receives notes on missing venues, conflicts and invalid odds.
    """
    table = pd.DataFrame(batch.columns)
    table["place"] = "neutral" if venues is None else venues
    if venues is None:
        options.notes.add_rows("matches without a venue taken as neutral", batch.name, batch.rows)
    if "neutral" in table:
        table["place"] = table["place"].mask(table["neutral"], "neutral")
    table[list(SIDES)] = table[list(SIDES)].astype(object).fillna("")
    table["away"] = table["away"].replace(_resolve_opponent_names(table, batch, options))
    table["meeting"] = table.groupby(["date", *SIDES]).cumcount()
    if venues is not None and (table["meeting"] >= 2).mean() > 0.3:
        raise DataError(
            f"{batch.name}: a team has several rows for one game. Keep one for each team and game."
        )
    is_sorted = table["home"] < table["away"]
    table = table.assign(
        neutral=table["place"] == "neutral",
        row=batch.rows,
        pair=(table["home"] + "\n" + table["away"]).where(is_sorted, table["away"] + "\n" + table["home"]),
    )
    is_away = (table.pop("place") == "away") | (table["neutral"] & ~is_sorted)
    games = _swap_all_columns(table, is_away.to_numpy()).groupby(["date", "pair", "meeting"], sort=False)
    merged = games.first().reset_index().drop(columns=["pair", "meeting"])
    row_numbers = merged.pop("row").to_numpy()
    if (has_one_score := merged["home_score"].isna() != merged["away_score"].isna()).any():
        raise DataError(
            f"{batch.name}, row {row_numbers[has_one_score][0]}: only this team's score is given, and its"
            " opponent has no row. Name the column of the opponent's score with ",
            headers.suggest_column("away_score"),
            ".",
        )
    has_conflict = (games[["home", "home_score", "away_score"]].nunique() > 1).any(axis=1).to_numpy()
    options.notes.add_rows(
        "games whose two rows disagree, read by the first", batch.name, row_numbers[has_conflict]
    )
    if "odds_home" in merged:
        odds = merged[list(RESULT_ODDS.prices)]
        is_valid = odds[["odds_home", "odds_away"]].notna().all(axis=1) & (1 / odds).sum(axis=1).between(
            *BOOKSUM_RANGE
        )
        is_dropped = (~is_valid & odds.notna().any(axis=1)).to_numpy()
        options.notes.add_rows(INVALID_ODDS_CATEGORY, batch.name, row_numbers[is_dropped])
        merged.loc[is_dropped, odds.columns] = np.nan
    return _replace_columns(replace(batch, rows=row_numbers), merged)


def _resolve_opponent_names(table: pd.DataFrame, batch: Batch, options: Options) -> dict[str, str]:
    """Map abbreviated opponents to the team whose own rows have the same matches with the sides reversed."""
    unopposed_teams = set(table["home"]) - set(table["away"])
    unmatched = table[~table["away"].isin(table["home"])]
    candidates = table[table["home"].isin(unopposed_teams)]
    full_names: dict[str, str] = {}
    if not unmatched.empty and not candidates.empty:
        scored = unmatched.dropna(subset=["home_score", "away_score"])
        pairs = scored.merge(
            candidates.assign(place=candidates["place"].replace({"home": "away", "away": "home"})),
            left_on=["date", "place", "home_score", "away_score"],
            right_on=["date", "place", "away_score", "home_score"],
            suffixes=("", "_reverse"),
        )
        pairs = pairs[(pairs["away_reverse"] == pairs["home"]) | ~pairs["away_reverse"].isin(table["home"])]
        match_counts = scored["away"].value_counts()
        pair_counts = Counter(zip(pairs["away"], pairs["home_reverse"], strict=True))
        for (name, team), count in pair_counts.most_common():
            if (
                count >= max(3, 0.9 * match_counts[name])
                and name not in full_names
                and team not in full_names.values()
            ):
                full_names[name] = team
                options.notes.add("opponents named by their mirrored games", f"{name} = {team}")
    teams_by_key = {teams.get_team_key(name, batch.sport): name for name in unopposed_teams}
    for name in unmatched["away"].unique():
        if team := teams_by_key.get(teams.get_team_key(name, batch.sport)):
            full_names[name] = team
    return full_names


def _swap_all_columns(table: pd.DataFrame, mask: BoolArray) -> pd.DataFrame:
    """Swap the sides where `mask` is true, after adding the away column of each unpaired home column."""
    counterparts = {
        away_name: table[name].mask(np.ones(len(table), bool))
        for name in table
        if name.startswith("home_") and (away_name := "away" + name.removeprefix("home")) not in table
    }
    return swap_sides(pd.concat([table, pd.DataFrame(counterparts)], axis=1), mask)


def _replace_columns(batch: Batch, table: pd.DataFrame) -> Batch:
    columns = {
        name: encode_labels(column) if column.dtype.kind == "O" else column.to_numpy(copy=True)
        for name, column in table.items()
    }
    return replace(batch, columns=columns)
