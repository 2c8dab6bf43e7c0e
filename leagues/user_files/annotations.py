"""Annotations in free text: in notes, in the name of a round or a venue, or attached to a team's name."""

import re

import numpy as np

from leagues.arrays import BoolArray
from leagues.io import cells
from leagues.io.sheet import Batch, Sheet, encode_labels, to_categorical
from leagues.schema.columns import SIDES
from leagues.sports import Draws
from leagues.text import normalize_text
from leagues.user_files.headers import Layout

_NOTE_PREFIX = r"^(the )?(match |game )?(was )?"
_TRUE_OR_SCORE = r"^(yes|y|true|1|\d+ ?[-–] ?\d+)$"
_LABEL_RULES = {
    "remarks": (
        (_NOTE_PREFIX + r"(awarded|walkover|w/o|forfeit)", "status", "awarded"),
        (_NOTE_PREFIX + r"(cancell?ed|abandoned|void|not played)", "status", "cancelled"),
        (_NOTE_PREFIX + "postponed", "status", "postponed"),
        (r"extra time|\baet\b", "decided_in", "overtime"),
        (r"on penalt|shoot-?out win|won.* shoot-?out", "decided_in", "shootout"),
    ),
    "extra_time": ((_TRUE_OR_SCORE, "decided_in", "overtime"),),
    "shootout": ((_TRUE_OR_SCORE, "decided_in", "shootout"),),
}
"""By kind of column: a pattern in its cells, and the field and label that it sets. A later rule wins."""
_PLAYOFF_ROUND = r"^(wild ?card|division(al)?|conf(erence|champ|\. champ\.)?|super ?bowl)$"
_POLL_RANK = re.compile(r"^(\(\d\d?\)|#\d\d?) ")
_NAME_AFFIXES = (
    {"home": r" [a-z]{2,3}$", "away": r"^[a-z]{2,3} "},  # A country code, on FBref's cup pages.
    {"home": r" \(\d+\)$", "away": r" \(\d+\)$"},  # A team's match count, in footballcsv.
)
_FOREIGN_OPPONENT = re.compile(r"^[a-z]{2,3} (?=[^a-z])")
"""In a club's log of all competitions, only foreign opponents have a country code."""
MAX_TEAM_COUNT = 2_000
"""More names than this belong to players. They have no annotations, and would be slow to search."""


def apply_annotations(layout: Layout, batch: Batch) -> None:
    """Set `status`, `decided_in`, `neutral` and `playoff` in `batch` from the unmapped columns."""
    sheet = layout.sheet
    for index in layout.find_hint_columns("state"):
        codes, states = sheet.parse(index, _parse_optional_status)
        statuses, endings = np.array(states, dtype=object).reshape(-1, 2)[codes].T
        for status, decided_in in set(states):
            mask = (statuses == status) & (endings == decided_in)
            set_label(batch, "status", mask & (status != "played"), status)
            set_label(batch, "decided_in", mask, decided_in)
    for hint, rules in _LABEL_RULES.items():
        for index in layout.find_hint_columns(hint):
            for pattern, field, label in rules:
                # A match with a score was played later, whatever a note says of its postponement.
                applies = np.isnan(batch.columns["home_score"]) | (label != "postponed")
                set_label(batch, field, search_column(sheet, index, pattern) & applies, label)
    for index, key in enumerate(sheet.keys):
        if not key:  # Sports-Reference gives this column no header.
            set_label(batch, "decided_in", search_column(sheet, index, r"^\d?ot$"), "overtime")
            set_label(batch, "decided_in", search_column(sheet, index, r"^so$"), "shootout")
    for index in layout.find_hint_columns("venue"):
        _set_flag(batch, "neutral", search_column(sheet, index, r"\(neutral site\)"))
    if "playoff" in layout.indices:
        return
    for index in layout.find_hint_columns("phase"):
        _set_flag(batch, "playoff", search_column(sheet, index, r"^(post(season)?|play-?offs?)$"))
        set_label(batch, "status", search_column(sheet, index, r"^pre ?(season)?$"), "exhibition")
    if "round" in layout.indices:
        _set_flag(batch, "playoff", search_column(sheet, layout.indices["round"], _PLAYOFF_ROUND))
        _set_flag(batch, "neutral", search_column(sheet, layout.indices["round"], r"^super ?bowl$"))


def strip_name_annotations(layout: Layout, batch: Batch) -> None:
    """Remove from the team names in `batch` what varies by row, such as the poll rank in "(5) Alder"."""
    if len(batch.columns["home"].categories) > MAX_TEAM_COUNT:
        return
    originals = {side: batch.columns[side].categories.tolist() for side in SIDES}
    names = {side: [_POLL_RANK.sub("", name) for name in originals[side]] for side in SIDES}
    if layout.is_team_log and "competition" in layout.indices and batch.sport.draws is Draws.PRICED:
        names["away"] = [_FOREIGN_OPPONENT.sub("", name) for name in names["away"]]
    for affixes in _NAME_AFFIXES:
        is_on_all_names = all(re.search(affixes[side], name) for side in SIDES for name in names[side])
        # A prefix on one side and a suffix on the other leave the two sides with no name in common.
        if is_on_all_names and (
            affixes["home"] == affixes["away"] or set(names["home"]).isdisjoint(names["away"])
        ):
            names = {side: [re.sub(affixes[side], "", name) for name in names[side]] for side in SIDES}
    for side in SIDES:
        if names[side] != originals[side]:
            batch.columns[side] = to_categorical(batch.columns[side].codes, names[side])


def _parse_optional_status(text: str) -> tuple[str, str]:
    """Parse a status leniently. A column named State may hold OR and WO, so two letters are no status."""
    status, decided_in = cells.parse_or_default(cells.parse_status, text, ("", ""))
    return (status if len(text) > 2 else ""), decided_in


def search_column(sheet: Sheet, column: int | str, pattern: str) -> BoolArray:
    """Return the mask of the cells of `column` that contain the case-insensitive `pattern`."""
    search = re.compile(pattern, re.IGNORECASE).search
    return sheet.parse_column(column, lambda text: bool(search(normalize_text(text))), bool)


def set_label(batch: Batch, field: str, mask: BoolArray, label: str) -> None:
    """Set the text column `field` to a non-empty `label` where `mask` is true, creating it if needed."""
    if label and mask.any():
        previous = np.asarray(batch.columns.get(field, ""), dtype=object)
        batch.columns[field] = encode_labels(np.where(mask, label, previous))


def _set_flag(batch: Batch, field: str, mask: BoolArray) -> None:
    if mask.any():
        batch.columns[field] = batch.columns.get(field, False) | mask
