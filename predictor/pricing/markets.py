"""The fair odds of every market, for one forecast or a table of forecasts."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from leagues.arrays import BoolArray, FloatArray, IntArray
from leagues.distributions.batch import ScoreBatch, settle_joint
from leagues.distributions.marginals import Marginal
from leagues.distributions.score_distribution import ScoreDistribution, resolve_sport
from leagues.errors import UserError, require_choice
from leagues.markets.settlement import MARKETS, Settlement, check_lines, settle
from leagues.odds import fair_odds, to_decimal
from leagues.schema.columns import OUTCOMES
from leagues.sports import Draws, Sport, get_sport
from predictor.pricing.scores import fit_rates

_MIN_CORRECT_SCORE_PROBABILITY = 0.004
_MIN_DRAW_PROBABILITY = 0.001
"""A model that has never seen a draw still gives it a small probability, which is not priced."""
_MATCH_COLUMNS = ["date", "league", "home", "away", "model"]


class _Selection(NamedTuple):
    """One selection's expected settlement in each match of a batch, with NaN where it is not offered."""

    market: str
    name: str
    line: FloatArray | float
    won: FloatArray
    lost: FloatArray


def profit(
    selection: ArrayLike,
    line: ArrayLike,
    odds: ArrayLike,
    home_score: ArrayLike,
    away_score: ArrayLike,
    *,
    market: ArrayLike | None = None,
) -> FloatArray:
    """Compute the profit per unit staked. The arguments are scalars or columns of a table of bets.

    Args:
        selection: "home" or "away" for a handicap, "over" or "under" for a total, or a selection of `market`.
        line: The selection's handicap or the total.
        odds: Decimal odds.
        home_score: The home team's final score.
        away_score: The away team's final score.
        market: The market, such as "result". It is required unless the bet is on a handicap or a total.

    Returns:
        The profit of each bet, which is -1 for a loss and 0 for a push.

    Raises:
        UserError: A market or selection is unknown, or a line or the odds are invalid.
    """
    if market is None:
        for name in np.unique(np.asarray(selection, dtype=str)).tolist():
            require_choice("selection", name, [*MARKETS["handicap"], *MARKETS["total"]])
        market = np.where(np.isin(selection, list(MARKETS["total"])), "total", "handicap")
    return settle(market, selection, line, home_score, away_score).profit(to_decimal(odds))


def markets(
    forecast: Mapping[str, float] | pd.Series | pd.DataFrame,
    sport: str | None = None,
    *,
    totals: Iterable[float] = (),
    handicaps: Iterable[float] = (),
) -> pd.DataFrame:
    """Price every market of a forecast. Without expected scores, only the markets on the result are priced.

    Args:
        forecast: One row or a whole table, as `predict` or a backtest returns it.
        sport: The sport's name. The default is the column `sport`.
        totals: Lines that replace the default ones. With a table, a Series gives each match its own line.
        handicaps: Likewise. A handicap is added to the home score.

    Returns:
        One row per selection. For a table, each row starts with `match`, the forecast's position, and with
        its date and teams.

    Raises:
        UserError: The sport is not given, a line is invalid, or lines are requested without expected scores.
    """
    is_table = isinstance(forecast, pd.DataFrame)
    table = pd.DataFrame(forecast if is_table else [dict(forecast)])
    distribution = ScoreDistribution.from_forecasts(table, resolve_sport(sport, table))
    lines = (
        _broadcast_lines(x, len(table), per_match=is_table and isinstance(x, pd.Series))
        for x in (totals, handicaps)
    )
    prices = _build_price_table(_price_forecasts(table, distribution, *lines))
    match = prices.pop("match")
    if not is_table:
        return prices
    return pd.concat([match, table.filter(_MATCH_COLUMNS).iloc[match].reset_index(drop=True), prices], axis=1)


def markets_from_rates(
    home: float,
    away: float,
    rho: float = 0.0,
    sport: str = "soccer",
    *,
    totals: Iterable[float] = (),
    handicaps: Iterable[float] = (),
) -> pd.DataFrame:
    """Price every market from two expected scores.

    Args:
        home: The home team's expected score. In the NHL it is for regulation time.
        away: The away team's expected score.
        rho: The Dixon-Coles parameter.
        sport: The name of a sport whose scale is known.
        totals: Lines that replace the default ones.
        handicaps: Likewise. A handicap is added to the home score.

    Returns:
        One row per selection, as `markets` returns it.

    Raises:
        UserError: The sport is unknown, or an expected score, `rho` or a line is invalid.
    """
    return price_match(fit_rates(home, away, rho, sport), get_sport(sport), {}, totals, handicaps)


def price_match(
    batch: ScoreBatch,
    sport: Sport,
    forecast: Mapping[str, float],
    totals: Iterable[float],
    handicaps: Iterable[float],
) -> pd.DataFrame:
    """Price every market of a `batch` of one match, as `markets` does.

    `forecast` decides whether the draw is priced, where `sport` does not.
    """
    is_two_way = _find_two_way(pd.DataFrame([dict(forecast)]), sport)[0]
    lines = _broadcast_lines(totals, 1), _broadcast_lines(handicaps, 1)
    selections = _price_batch(batch, sport, *lines, is_two_way=is_two_way)
    return _build_price_table([(np.array([0]), selections)]).drop(columns="match")


def _find_two_way(forecasts: pd.DataFrame, sport: Sport) -> BoolArray:
    if sport.draws is not Draws.UNKNOWN:
        return np.full(len(forecasts), sport.is_two_way)
    return (
        (forecasts["p_draw"] < _MIN_DRAW_PROBABILITY) | pd.isna(forecasts.get("fair_draw", 1.0))
    ).to_numpy()


def _broadcast_lines(lines: Iterable[float], match_count: int, *, per_match: bool = False) -> FloatArray:
    """Return `lines` with shape (match, line). No columns means the default lines, and NaN no line."""
    values = pd.Series(lines if per_match else list(lines)).to_numpy(dtype=float)
    if not per_match:
        check_lines(values)
        return np.tile(values, (match_count, 1))
    if len(values) != match_count:
        raise UserError(
            f"A Series of lines needs one for each of {match_count:,} forecasts, not {len(values):,}."
        )
    return values[:, None]


def _price_forecasts(
    forecasts: pd.DataFrame, distribution: ScoreDistribution, totals: FloatArray, handicaps: FloatArray
) -> Iterator[tuple[IntArray, Iterable[_Selection]]]:
    """Yield batches of row positions with their selections."""
    sport = distribution.sport
    is_two_way = _find_two_way(forecasts, sport)
    lacks_scores = distribution.grid_sizes == 0
    if lacks_scores.all() and (totals.size or handicaps.size):
        models = "kalman or dixon-coles" if sport.is_known else "kalman, on matches with scores"
        raise UserError(f"This model forecasts no scores, so it prices no lines. Use {models}.")
    for rows, batch in distribution.iter_batches():
        yield rows, _price_batch(batch, sport, totals[rows], handicaps[rows], is_two_way=is_two_way[rows[0]])
    for two_way in np.unique(is_two_way[lacks_scores]):
        rows = np.flatnonzero(lacks_scores & (is_two_way == two_way))
        subset = forecasts.iloc[rows]
        regulation = _to_margin_signs(subset, "_reg") if "p_home_reg" in subset else None
        yield rows, _price_result(_to_margin_signs(subset, ""), regulation, is_two_way=two_way)


def _build_price_table(batches: Iterable[tuple[IntArray, Iterable[_Selection]]]) -> pd.DataFrame:
    """Stack the selections by match. `probability` is conditional on no push, and equals 1 / `fair_odds`."""
    names: list[tuple[str, str]] = []
    parts = [np.zeros((5, 0))]
    for rows, selections in batches:
        for selection in selections:
            part = np.array(
                np.broadcast_arrays(rows, len(names), selection.line, selection.won, selection.lost)
            )
            parts.append(part.compress(~np.isnan(selection.won), axis=1))
            names.append((selection.market, selection.name))
    columns = np.concatenate(parts, axis=1)
    match, name_index, line, won, lost = columns.take(np.argsort(columns[0], kind="stable"), axis=1)
    won, lost = won.clip(0), lost.clip(0)
    probability = won / (won + lost)
    table = pd.DataFrame(names, columns=["market", "selection"], dtype="str").iloc[name_index.astype(int)]
    return table.reset_index(drop=True).assign(
        line=line,
        probability=probability,
        p_win=won,
        p_push=Settlement(won, lost).push,
        fair_odds=fair_odds(probability),
        match=match.astype(int),
    )


def _to_margin_signs(forecasts: pd.DataFrame, suffix: str) -> Marginal:
    """Express the result probabilities whose columns have this `suffix` as margins of -1, 0 and 1."""
    pmf = forecasts[[f"p_{outcome}{suffix}" for outcome in reversed(OUTCOMES)]]
    return Marginal(np.array([-1.0, 0.0, 1.0]), pmf.to_numpy(dtype=float))


def _price_result(
    margins: Marginal, regulation: Marginal | None, *, is_two_way: bool
) -> Iterator[_Selection]:
    """Yield the markets that depend only on the sign of the margin."""
    rules = {"result": "result", "double_chance": "double_chance", "draw_no_bet": "moneyline"}
    for title, market in ({"moneyline": "moneyline"} if is_two_way else rules).items():
        for name in MARKETS[market]:
            yield _Selection(title, name, np.nan, *margins.settle(market, name))
    if regulation is not None:
        for name in MARKETS["result"]:
            yield _Selection("regulation", name, np.nan, *regulation.settle("result", name))


def _price_batch(
    batch: ScoreBatch, sport: Sport, totals: FloatArray, handicaps: FloatArray, *, is_two_way: bool
) -> Iterator[_Selection]:
    regulation = batch.regulation.margins if batch.regulation else None
    yield from _price_result(batch.margins, regulation, is_two_way=is_two_way)
    for line in (handicaps if handicaps.size else _choose_default_handicaps(batch.margins, sport)).T:
        won, lost = batch.settle_line("handicap", line)
        yield _Selection(sport.handicap_name, "home", line + 0.0, won, lost)  # Adding 0 turns -0 into 0.
        yield _Selection(sport.handicap_name, "away", 0.0 - line, lost, won)
    for line in (totals if totals.size else _choose_default_totals(batch.totals, sport)).T:
        won, lost = batch.settle_line("total", line)
        yield _Selection("total", "over", line, won, lost)
        yield _Selection("total", "under", line, lost, won)
    if sport.score_markets and batch.compute_pmf:
        yield from _price_score_markets(batch.pmf)


def _choose_default_handicaps(margins: Marginal, sport: Sport) -> FloatArray:
    if sport.fixed_handicaps:
        return np.tile(sport.fixed_handicaps, (len(margins.pmf), 1))
    # With quarter lines, the median, which is a whole goal, is too coarse a centre.
    centre = margins.mean if sport.line_step < 0.5 else margins.median
    return _build_line_ladder(-centre, margins, sport)


def _choose_default_totals(totals: Marginal, sport: Sport) -> FloatArray:
    fixed_lines = np.tile(sport.fixed_totals, (len(totals.pmf), 1))
    lines = np.sort(np.hstack([fixed_lines, _build_line_ladder(totals.mean, totals, sport)]))
    is_distinct = np.diff(lines, prepend=-np.inf) > 0
    return np.where(is_distinct & (lines > 0), lines, np.nan)


def _build_line_ladder(centre: FloatArray, marginal: Marginal, sport: Sport) -> FloatArray:
    """Return evenly spaced lines around each match's `centre`, with shape (match, line)."""
    radius = 2 if sport.fixed_handicaps else 4  # Where handicaps are fixed, totals vary little too.
    middle = np.round(2 * centre[:, None]) / 2
    steps = np.arange(-radius, radius + 1)
    if sport.is_known:
        return middle + steps * sport.line_step
    # On a learned scale, half a point may be negligible, or may exceed the range of the scores.
    std = marginal.std[:, None]
    power_of_ten = 10 ** np.floor(np.log10(np.maximum(std / radius, 1)))
    offsets = steps * np.where(power_of_ten > 1, power_of_ten, sport.line_step)
    return np.where(abs(offsets) <= 3 * std, middle + offsets, np.nan)


def _price_score_markets(pmf: FloatArray) -> Iterator[_Selection]:
    """Yield the markets that need the joint `pmf`: both teams to score, and the correct score."""
    for name in MARKETS["both_to_score"]:
        yield _Selection("both_to_score", name, np.nan, *settle_joint(pmf, "both_to_score", name))
    is_listed = pmf >= _MIN_CORRECT_SCORE_PROBABILITY
    is_listed[:, :4, :4] = True
    for home, away in np.argwhere(is_listed.any(axis=0)).tolist():
        won = np.where(is_listed[:, home, away], pmf[:, home, away], np.nan)
        yield _Selection("correct_score", f"{home}:{away}", np.nan, won, 1 - won)
    other = np.einsum("mha,mha->m", pmf, ~is_listed)
    yield _Selection("correct_score", "other", np.nan, other, 1 - other)
