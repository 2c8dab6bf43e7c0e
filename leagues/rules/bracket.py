"""The knockout bracket, parsed from slot expressions such as "1A v 2B", "9-10 v 23-24" or "1 v W2"."""

import re
from collections import Counter
from enum import Enum
from typing import NamedTuple

from leagues.errors import UserError
from leagues.rules.limits import MAX_TEAMS, check_limit
from leagues.rules.schema import Round, Rules, Table
from leagues.text import format_count

# Kind prefix, first and last number (or *), group letter, round name.
_SLOT_PATTERN = re.compile(r"([WLTN]?)(?:(\d{1,3})(?:-(\d{1,3}))?|\*)([A-Z*]?)(?: (\w+))?")


class SlotKind(Enum):
    """How a team qualifies for a slot. The value is the prefix in a slot expression."""

    RANK = ""
    GROUP_RANK = "in a group"
    THIRD = "T"
    WINNER = "W"
    LOSER = "L"
    ENTRANT = "N"


class BracketSlot(NamedTuple):
    """A placeholder for one team. All numbers are zero-based."""

    kind: SlotKind
    number: int
    """The rank, or the index of the tie or entrant in `round`."""
    conference: int = 0
    group: int = 0
    round: str = ""
    """The round that fills the slot, or "" if the table does."""


Pot = tuple[BracketSlot, ...]
"""The slots from which one side of a tie is drawn. Most pots hold just one."""


class Bracket:
    """The pots of every knockout round and named event of `rules`.

    Attributes:
        rounds: By round, two consecutive pots per tie.
        events: By name in `Rules.chances`, the slots that achieve the event.

    Raises:
        UserError: A slot expression is invalid, or a round's teams cannot be paired.
    """

    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._table = rules.table or Table()
        self._conferences = range(len(self._table.group_counts))
        self.rounds: dict[str, list[Pot]] = {}
        for name, round_ in rules.knockout.items():
            try:
                self.rounds[name] = self._build_round(name, round_)
            except UserError as error:
                raise UserError(f"knockout.{name}: ", error) from None
        self.events = {name: self._parse_pot(text) for name, text in rules.chances.items()}

    @property
    def max_game_count(self) -> int:
        """An upper bound on the number of knockout games, including second legs and replays."""
        rounds = self._rules.knockout.items()
        return sum(len(self.rounds[name]) // 2 * max(len(round_.series), 2) for name, round_ in rounds)

    def is_later_field_size(self, team_count: int) -> bool:
        """Return whether a knockout of `team_count` teams must lack its opening rounds, such as a play-in."""
        sizes = [len(pots) for pots in self.rounds.values()]
        slots = {slot for pots in self.rounds.values() for pot in pots for slot in pot if not slot.round}
        return team_count in sizes and sizes[0] < team_count < len(slots)

    def _build_round(self, name: str, round_: Round) -> list[Pot]:
        pots: list[Pot] = []
        build_pots = self._parse_ties if round_.ties else self._infer_pots
        for conference in self._conferences if round_.by_conference else [None]:
            pots += build_pots(name, round_, conference)
            check_limit("the number of teams", len(pots), MAX_TEAMS)
        use_counts = Counter(pots)
        slots = [slot for pot in use_counts for slot in pot]
        if len(set(slots)) < len(slots) or any(count > len(pot) for pot, count in use_counts.items()):
            raise UserError("one team would play in two ties. Name each place once.")
        if not pots or len(pots) % 2:
            raise UserError(
                f"{format_count(len(pots), 'team')} cannot be paired. Give its `ties`, or `joining` for byes."
            )
        if name == "final" and len(pots) != 2:
            raise UserError(f"it has {format_count(len(pots), 'team')}. Add a round before it.")
        if len(round_.venues) not in (0, 1, len(pots) // 2):
            raise UserError(f"give one of `venues` for each tie (it has {len(pots) // 2}), or one for all.")
        return pots

    def _parse_ties(self, name: str, round_: Round, conference: int | None) -> list[Pot]:
        pots = []
        for tie in list(round_.ties) * round_.times:
            if tie.count(" v ") != 1:
                raise UserError(f"{tie!r} is not a tie. Write it like '1 v 4'.")
            pots += [self._parse_pot(text, conference, name) for text in tie.split(" v ")]
        return pots

    def _infer_pots(self, name: str, round_: Round, conference: int | None) -> list[Pot]:
        """Return the pots of a round without `ties`: its byes, its entrants and the previous winners."""
        sources = ((round_.joining, round_.joining), ("N*", round_.entrants), ("W*", self.rounds))
        text = "|".join(expression for expression, is_present in sources if is_present)
        pot = self._parse_pot(text, conference, name) if text else ()
        return [pot] * len(pot) if round_.pairing == "draw" else [(slot,) for slot in pot]

    def _parse_pot(self, text: str, conference: int | None = None, current_round: str = "") -> Pot:
        """Parse slot expressions separated by |, within one `conference` or, with None, across all."""
        slots: list[BracketSlot] = []
        for expression in text.split("|"):
            slots += self._parse_slots(expression.strip(), conference, current_round)
            check_limit("the number of places in one side or event", len(slots), MAX_TEAMS)
        return tuple(slots)

    def _parse_slots(self, text: str, conference: int | None, current_round: str) -> list[BracketSlot]:
        match = _SLOT_PATTERN.fullmatch(text)
        if not match:
            raise UserError(f"{text!r} names no place. Write it like 4, 1-2, 2A, 1*, T1, W1 or N*.")
        prefix, first, last, group_letter, source_round = match.groups()
        kind = SlotKind(prefix)
        slots = []
        if kind is SlotKind.RANK and first and not source_round:
            slots = self._list_rank_slots(range(int(first) - 1, int(last or first)), group_letter, conference)
        elif kind is not SlotKind.RANK and not group_letter:
            slots = self._list_slots(kind, source_round, conference, current_round)
            if first:
                is_in_range = 1 <= int(first) <= int(last or first) <= len(slots)
                slots = slots[int(first) - 1 : int(last or first)] if is_in_range else []
        if not slots:
            raise UserError(f"there is no {text!r} in the earlier stages. Correct it.")
        return slots

    def _list_rank_slots(self, ranks: range, group_letter: str, conference: int | None) -> list[BracketSlot]:
        table = self._rules.table
        if table is None or ranks.start < 0 or 0 < table.teams < ranks.stop:
            return []
        slots = []
        for conference_index in self._conferences if conference is None else [conference]:
            for rank in ranks:
                if not group_letter and not table.groups:
                    slots.append(BracketSlot(SlotKind.RANK, rank, conference_index))
                for group in range(table.group_counts[conference_index]):
                    if group_letter in ("*", chr(ord("A") + group)):
                        slots.append(BracketSlot(SlotKind.GROUP_RANK, rank, conference_index, group))
        return slots

    def _list_slots(
        self, kind: SlotKind, source_round: str | None, conference: int | None, current_round: str
    ) -> list[BracketSlot]:
        """Return every slot of `kind`. Winners and losers come from the previous round by default."""
        if kind is SlotKind.THIRD:
            return [BracketSlot(kind, number) for number in range(self._table.best_thirds)]
        if kind is SlotKind.ENTRANT:
            entrant_count = self._rules.knockout[current_round].entrants if current_round else 0
            return [BracketSlot(kind, number, round=current_round) for number in range(entrant_count)]
        name = source_round or next(reversed(self.rounds), "")
        ties = range(len(self.rounds.get(name, [])) // 2)
        if conference is not None:
            ties_per_conference = len(ties) // len(self._conferences)
            ties = ties[conference * ties_per_conference : (conference + 1) * ties_per_conference]
        return [BracketSlot(kind, number, round=name) for number in ties]
