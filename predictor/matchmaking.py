"""Matchmaking: the most even pairs, or two teams, among rated players."""

from collections.abc import Iterable, Mapping
from typing import TypeAlias

import numpy as np
import pandas as pd

from backtests.walk_forward.capabilities import SupportsRatings
from leagues.arrays import BoolArray, FloatArray
from leagues.errors import UserError
from leagues.sports import GENERIC
from leagues.teams import find_team

_MAX_EXACT_PLAYERS = 32

Ratings: TypeAlias = SupportsRatings | pd.DataFrame | pd.Series | Mapping[str, float]
"""A fitted model, its table of ratings, or a rating for each name."""


def _select_ratings(ratings: Ratings, players: Iterable[str] | None) -> pd.Series:
    """Return the ratings of `players`, indexed by name and in descending order."""
    table = ratings.ratings() if isinstance(ratings, SupportsRatings) else ratings
    if isinstance(table, pd.DataFrame):
        table = table.drop_duplicates("team").set_index("team")["rating"]
    selected = pd.Series(table, dtype=float)
    if players is not None:
        names = selected.index
        selected = selected[
            [name if name in names else find_team(name, names, GENERIC.name) for name in players]
        ]
    if selected.index.has_duplicates or len(selected) < 2 or not np.isfinite(selected).all():
        raise UserError("Name at least two players, each only once and each with a finite rating.")
    return selected.sort_values(ascending=False, kind="stable")


def pair_queue(ratings: Ratings, players: Iterable[str] | None = None) -> pd.DataFrame:
    """Pair players so that the sum of their squared rating differences is least.

    Args:
        ratings: A fitted model, its table of ratings, or a mapping from name to rating.
        players: The names to pair. The default is everyone in `ratings`.

    Returns:
        The columns `player`, `opponent` and `gap`, the rating difference. With an odd number of players,
        the last row has no opponent.

    Raises:
        UserError: There are fewer than two players, or one is repeated or has no rating.
    """
    ranked = _select_ratings(ratings, players)
    unpaired = ranked.index[:0]
    # The optimum pairs neighbours in rating order, so an unpaired player has an even index.
    if len(ranked) % 2:
        squares = np.diff(ranked.to_numpy()) ** 2
        costs = np.append(0, squares[::2].cumsum()) + np.append(squares[1::2][::-1].cumsum()[::-1], 0)
        unpaired = ranked.index[[2 * int(costs.argmin())]]
        ranked = ranked.drop(unpaired)
    pairs = {
        "player": ranked.index[::2],
        "opponent": ranked.index[1::2],
        "gap": -np.diff(ranked.to_numpy())[::2],
    }
    return pd.concat([pd.DataFrame(pairs), pd.DataFrame({"player": unpaired})], ignore_index=True)


def split_teams(ratings: Ratings, players: Iterable[str] | None = None) -> pd.DataFrame:
    """Split players into the two teams whose mean ratings are closest. It is exact for up to 32 players.

    Args:
        ratings: A fitted model, its table of ratings, or a mapping from name to rating.
        players: The names to split. The default is everyone in `ratings`.

    Returns:
        The columns `side` ("A" or "B"), `player` and `rating`. The sizes of the teams differ by at most one.

    Raises:
        UserError: There are fewer than two players, or one is repeated or has no rating.
    """
    ranked = _select_ratings(ratings, players)
    values = ranked.to_numpy() - ranked.mean()
    # A snake draft assigns everyone, and then evenly spaced players are reassigned optimally.
    is_first = np.isin(np.arange(len(values)) % 4, (0, 3))
    free = np.unique(np.linspace(0, len(values) - 1, min(len(values), _MAX_EXACT_PLAYERS)).astype(int))
    is_first[free] = False
    is_first[free] = _find_closest_subset(
        values[free], len(values) // 2 - is_first.sum(), -values[is_first].sum()
    )
    table = pd.DataFrame(
        {
            "side": np.where(is_first == is_first[0], "A", "B"),
            "player": ranked.index,
            "rating": ranked.to_numpy(),
        }
    )
    return table.sort_values("side", kind="stable", ignore_index=True)


def _find_closest_subset(values: FloatArray, size: int, target: float) -> BoolArray:
    """Return a mask of the `size` values whose sum is nearest to `target`.

    The method is the meet-in-the-middle subset sum of Horowitz and Sahni (1974).
    """
    halves = np.array_split(values, 2)
    masks = [(np.arange(2 ** len(half))[:, None] >> np.arange(len(half)) & 1).astype(bool) for half in halves]
    # With this added to every value, only subsets of the required size come near the target.
    offset = 4 * (abs(values).sum() + abs(target) + 1)
    left_sums, right_sums = (mask @ (half + offset) for mask, half in zip(masks, halves, strict=True))
    order = right_sums.argsort()
    remainders = target + size * offset - left_sums
    neighbours = order[
        (np.searchsorted(right_sums[order], remainders) - np.array([[0], [1]])).clip(0, len(order) - 1)
    ]
    side, left_index = np.unravel_index(abs(right_sums[neighbours] - remainders).argmin(), neighbours.shape)
    return np.append(masks[0][left_index], masks[1][neighbours[side, left_index]])
