"""Synthetic multi-competitor contests with known true skills."""

import numpy as np
import pandas as pd

from leagues.errors import UserError
from leagues.io.sheet import Options
from leagues.merging.contests import build_contest_table
from leagues.providers import read_frame
from leagues.synthetic.league import SIMULATED_LEAGUE

_EVENTS_PER_DAY = 5


def simulate_contests(
    seed: int = 0, *, events: int = 600, players: int = 80, sides: int = 6, per_side: int = 1
) -> pd.DataFrame:
    """Simulate an online game with five events a day. The last day's events have no result yet.

    A player's skill grows with experience and differs by mode. Squads perform better, and players quit after
    a poor performance. Kills and deaths depend on performance, and the odds on a noisy estimate of skill.

    Args:
        seed: The random seed.
        events: The number of events.
        players: The size of the player population.
        sides: The number of sides in each event.
        per_side: The number of players on each side.

    Returns:
        A contest table with the extra column `true_skill`.

    Raises:
        UserError: There are under two sides or six events, or too few players to fill an event.
    """
    event_size = sides * per_side
    if sides < 2 or per_side < 1 or event_size > players or events <= _EVENTS_PER_DAY:
        raise UserError(
            "Simulated contests need two sides or more, enough players to fill them, and six events,"
            f" not {sides=}, {per_side=}, {players=} and {events=}."
        )
    rng = np.random.default_rng(seed)
    # Unless reshaped, the arrays below have shape (event, entrant).
    player = np.array([rng.choice(players, event_size, replace=False) for _ in range(events)])
    mode = rng.integers(0, 2, (events, 1))
    experience = pd.Series(player.ravel()).groupby(player.ravel()).cumcount().to_numpy().reshape(player.shape)
    skill = (
        rng.normal(0, 1.2, players)[player]
        + rng.normal(0, 0.4, (2, players))[mode, player]
        - np.exp(-experience / 15)
    )
    in_squad = np.repeat(rng.random((events, sides)) < 0.3, per_side, axis=1) & (per_side > 1)
    performance = skill + 0.3 * in_squad + rng.normal(0, 1, player.shape)
    side_performance = performance.reshape(events, sides, per_side).sum(axis=2)
    relative_performance = performance - performance.mean(axis=1, keepdims=True)
    # The bookmaker's win probabilities are a softmax of its noisy estimate of each side's skill.
    estimated_skill = (skill + rng.normal(0, 0.2, player.shape)).reshape(events, sides, per_side).sum(axis=2)
    weights = np.exp(1.2 * estimated_skill / per_side**0.5)
    side = np.tile(np.repeat(np.arange(sides), per_side), events)
    results = {
        "rank": np.repeat((-side_performance).argsort(axis=1).argsort(axis=1) + 1, per_side, axis=1),
        "kills": rng.poisson(8 * np.exp(0.25 * relative_performance)),
        "deaths": rng.poisson(8 * np.exp(-0.2 * relative_performance)),
    }
    event = np.repeat(np.arange(events), event_size)
    names = np.char.add("Player ", (player.ravel() + 1).astype(str))
    is_played = event // _EVENTS_PER_DAY < (events - 1) // _EVENTS_PER_DAY
    columns = {
        "date": np.datetime64("2024-01-01") + (event // _EVENTS_PER_DAY).astype("m8[D]"),
        "event": np.char.add("Game ", (event + 1).astype(str)),
        "entrant": names,
        "team": names if per_side == 1 else np.char.add("Side ", (side + 1).astype(str)),
        "league": SIMULATED_LEAGUE,
        "mode": np.array(["duel", "siege"])[np.repeat(mode, event_size)],
        "squad": np.where(in_squad.ravel(), side.astype(str), ""),
        "odds": np.repeat(weights.sum(axis=1, keepdims=True) / weights / 1.1, per_side)
        .round(2)
        .clip(1.01, 1000),
        "quit": (relative_performance + rng.normal(0, 1.5, player.shape) < -3.2).ravel() & is_played,
        "true_skill": skill.ravel(),
    }
    columns |= {name: np.where(is_played, values.ravel(), np.nan) for name, values in results.items()}
    options = Options()
    return build_contest_table([read_frame(pd.DataFrame(columns), options)], {}, options.notes)
