"""The model's spread and total beside the market's."""

import numpy as np
import pandas as pd

from leagues.arrays import FloatArray
from leagues.distributions.batch import ScoreBatch, settle_joint
from leagues.distributions.consensus import Consensus
from leagues.distributions.score_distribution import ScoreDistribution
from leagues.schema.prices import HANDICAP_ODDS, TOTAL_ODDS
from leagues.sports import Sport


def add_line_columns(
    forecasts: pd.DataFrame, consensus: Consensus, unpriced_lines: pd.DataFrame
) -> pd.DataFrame:
    """Return `forecasts` with the spread and the total of the model and of the market.

    A spread is added to the home score. Each value is the line that is closest to even, or the mean in a
    sport whose lines are fixed.

    Args:
        forecasts: One row per match.
        consensus: The market's odds on the same matches.
        unpriced_lines: The lines that the sources give without odds.
    """
    sport = consensus.sport
    distribution = ScoreDistribution.from_forecasts(forecasts, sport)
    model_lines = np.full((2, len(forecasts)), np.nan)
    p_over, p_both_to_score = np.full((2, len(forecasts)), np.nan)
    for rows, batch in distribution.iter_batches():
        model_lines[:, rows] = _compute_fair_lines(batch, sport)
        if sport.score_markets and batch.compute_pmf:
            p_over[rows] = batch.settle_line("total", 2.5).won
            p_both_to_score[rows] = settle_joint(batch.pmf, "both_to_score", "yes").won

    columns: dict[str, FloatArray] = {}
    for index, (name, book) in enumerate({"spread": HANDICAP_ODDS, "total": TOTAL_ODDS}.items()):
        quote = consensus.get_quote(book.market)
        quoted = market_line = pd.Series(quote.line).fillna(unpriced_lines[book.line]).to_numpy()
        if sport.fixed_handicaps if book is HANDICAP_ODDS else sport.fixed_totals:
            market_line = np.full(len(forecasts), np.nan)
            for rows, batch in consensus.scores.iter_batches(np.flatnonzero(quote.is_complete)):
                market_line[rows] = _compute_fair_lines(batch, sport)[index]
        columns |= {
            f"model_{name}": model_lines[index],
            f"market_{name}": market_line,
            str(book.line): quoted,
        }
    if not distribution.grid_sizes.any():
        del columns["model_spread"], columns["model_total"]
    elif sport.score_markets:
        columns |= {"p_over_2_5": p_over, "p_both_to_score": p_both_to_score}
    return forecasts.assign(**columns)


def _compute_fair_lines(batch: ScoreBatch, sport: Sport) -> FloatArray:
    """Return the spreads and the totals, with shape (2, match)."""
    margin = batch.margins.mean if sport.fixed_handicaps else batch.margins.find_even_line(sport.line_step)
    total = batch.totals.mean if sport.fixed_totals else batch.totals.find_even_line(sport.line_step)
    return np.array([0.0 - margin, total])
