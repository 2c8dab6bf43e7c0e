"""`judge_outlooks`: a backtest of season projections against the outcomes of past seasons."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np
import pandas as pd

import leagues
from backtests.metrics.uncertainty import BinarySample, estimate_bias, estimate_mean
from backtests.walk_forward.capabilities import get_model_name
from backtests.walk_forward.protocols import Forecaster
from backtests.walk_forward.window import select_scored_rows
from leagues.arrays import IntArray
from leagues.diagnostics import Diagnostic, join_diagnostics
from leagues.errors import UserError
from leagues.progress import show_progress
from leagues.rules.loading import load_rules
from leagues.sports import get_table_sport
from predictor.competitions.projection import SeasonOutlook, simulate
from predictor.competitions.tally import CLINCHED
from predictor.models import Elo
from predictor.models.registry import create_default_model

BASELINE = "fixed elo"
_BAND_EDGES_PERCENT = (0, 5, 20, 50, 80, 95, 100)
_UNFINISHED_MESSAGE = "It is not finished in these sources."
_FORECAST_KEY = ["league", "season", "half", "share", "team", "chance"]


@dataclass(frozen=True, eq=False, repr=False)
class OutlookRecord:
    """Past season projections and their outcomes. Intervals are 95%, cluster-robust by league and season."""

    chances: pd.DataFrame
    """A row for each `model`, `league`, `season`, `share` of it played, `team` and event (`chance`).

    `p` is the probability, and `happened` the outcome. If a season has two tournaments, `half` names each.
    """
    notes: list[str]

    def scores(self, by: str | None = "share") -> pd.DataFrame:
        """Compute each model's Brier score. Lower is better.

        Args:
            by: The column of `chances` to group by, or None to pool all rows.

        Returns:
            The forecast count (`chances`), `brier`, and its `difference` from the baseline with an interval.
        """
        rows = self.chances.assign(brier=(self.chances["p"] - self.chances["happened"]) ** 2)
        baseline = rows.loc[rows["model"] == BASELINE, [*_FORECAST_KEY, "brier"]]
        rows = rows.merge(baseline, on=_FORECAST_KEY, suffixes=("", "_baseline"))
        keys = [by, "model"] if by and by != "model" else ["model"]
        records = []
        for key, group in rows.groupby(keys, sort=False):
            difference = estimate_mean(
                (group["brier"] - group["brier_baseline"]).to_numpy(), _get_clusters(group)
            )
            records.append(
                (*key, len(group), group["brier"].mean(), difference.value, difference.low, difference.high)
            )
        return pd.DataFrame(records, columns=[*keys, "chances", "brier", "difference", "low", "high"])

    def calibration(self) -> pd.DataFrame:
        """Compute the reliability table.

        Returns:
            By model and probability band: the mean `forecast`, and the `observed` frequency with an interval.
        """
        records = []
        for model, rows in self.chances.groupby("model", sort=False):
            sample = BinarySample(rows["p"].to_numpy(), rows["happened"].to_numpy(), _get_clusters(rows))
            for band, subset in sample.split_by_band("Chances", _BAND_EDGES_PERCENT).items():
                if len(subset.p):
                    observed = np.clip(subset.p.mean() + np.array(estimate_bias(subset)[:3]), 0, 1)
                    records.append((model, band, len(subset.p), subset.p.mean(), *observed))
        return pd.DataFrame(
            records, columns=["model", "band", "chances", "forecast", "observed", "low", "high"]
        )

    def __repr__(self) -> str:
        tables = (self.scores(), self.calibration())
        texts = [table.to_string(index=False, float_format="{:.4f}".format) for table in tables]
        return "\n\n".join([*texts, "\n".join(self.notes)])


def _get_clusters(rows: pd.DataFrame) -> IntArray:
    return rows.groupby(["league", "season"]).ngroup().to_numpy()


def judge_outlooks(
    matches: pd.DataFrame,
    models: Forecaster | Mapping[str, Forecaster] | None = None,
    *,
    seasons: Iterable[int] | None = None,
    league: str | None = None,
    shares: Sequence[float] = (0, 0.25, 0.5, 0.75),
    runs: int = 5_000,
    seed: int = 0,
    inputs: str = "odds",
    rules: str | os.PathLike[str] | None = None,
) -> OutlookRecord:
    """Backtest the projections of past seasons against a baseline of Elo with fixed strengths.

    Args:
        matches: A match table.
        models: One model, or several by label. The default is the default model for `matches`.
        seasons: The seasons to evaluate. The default is all.
        league: The league to evaluate. The default is all.
        shares: The fractions of each season's games after which it is projected, from 0 to below 1.
        runs: The number of Monte Carlo replications per projection.
        seed: The random seed.
        inputs: The input level that the models learn from: "results", "stats" or "odds".
        rules: A TOML file of the competition's stages, in place of the built-in rules.

    Returns:
        The probabilities and outcomes. Its notes name the seasons that could not be evaluated.

    Raises:
        UserError: An argument is invalid, or no season can be evaluated.
    """
    if not len(shares) or not all(0 <= share < 1 for share in shares):
        raise UserError(f"shares must be at least 0 and below 1, not {list(shares)}.")
    matches = leagues.as_matches(matches)
    if not isinstance(models, Mapping):
        model = models or create_default_model(matches)
        models = {get_model_name(model): model}
    if BASELINE in models:
        raise UserError(f"{BASELINE!r} is the baseline's label. Give your model another.")
    selected = matches[select_scored_rows(matches, league=league)]
    if seasons is not None:
        selected = selected[selected["season"].isin(list(seasons))]

    project = partial(simulate, runs=runs, seed=seed, inputs=inputs, rules=rules)
    tables = []
    notes = ["Outcomes follow from the results, with no deductions. Events already decided are excluded."]
    tournaments = _group_by_tournament(selected, rules)
    with show_progress("Evaluating projections", len(tournaments)) as advance:
        for title, rows in tournaments.items():
            try:
                tables += _evaluate_tournament(project, matches, rows, {**models, BASELINE: Elo()}, shares)
            except UserError as error:
                notes.append(Diagnostic(f"{title} is left out: ", error))
            advance(1)
    if not tables:
        raise UserError(
            join_diagnostics(["These sources hold no finished season to evaluate.", *notes[1:][-1:]])
        )
    forecasts = pd.concat(tables, ignore_index=True)
    return OutlookRecord(forecasts[["model", *_FORECAST_KEY, "as_of", "p", "happened"]], notes)


def _group_by_tournament(
    matches: pd.DataFrame, rules: str | os.PathLike[str] | None
) -> dict[str, pd.DataFrame]:
    """Return, by title, the matches of each season, or of each of its two tournaments."""
    tournaments = {}
    for (league, season), rows in matches.groupby(["league", "season"], observed=True):
        try:
            halves = load_rules(get_table_sport(rows), str(league), int(season), rules).halves
        except UserError:  # `simulate` raises the same error later, and it goes to the notes.
            halves = ()
        if not halves:
            tournaments[f"{league} {season}"] = rows
            continue
        for half, half_rows in rows.groupby((rows["date"].dt.year > season).astype(int)):
            tournaments[f"{league} {halves[half]} {season + half}"] = half_rows
    return tournaments


def _evaluate_tournament(
    project: "partial[SeasonOutlook]",
    matches: pd.DataFrame,
    rows: pd.DataFrame,
    models: Mapping[str, Forecaster],
    shares: Sequence[float],
) -> list[pd.DataFrame]:
    """Return a table of undecided probabilities and outcomes for each share and model.

    `rows` are the tournament's part of `matches`, and `project` is `simulate` with the common options.
    """
    if not leagues.is_played(rows).any():
        raise UserError(_UNFINISHED_MESSAGE)
    league = rows["league"].iat[0]
    season = int(rows["season"].iat[0])
    project = partial(project, league=league, season=season)
    is_later_half = (
        (matches["league"] == league) & (matches["season"] == season) & (matches["date"] > rows["date"].max())
    )
    final = project(matches[~is_later_half], models[BASELINE], runs=1, fixed_strengths=True)
    outcomes = _get_outcomes(final)
    tables = []
    for share, (label, model) in product(dict.fromkeys(shares), models.items()):
        outlook = project(
            matches, model, as_of=_find_share_date(rows, final, share), fixed_strengths=label == BASELINE
        )
        undecided = outlook.table.set_index("team")[outlook.certain.columns].where(outlook.certain == "")
        table = undecided.reset_index().melt("team", var_name="chance", value_name="p").dropna()
        table = table.join(outcomes, on=["team", "chance"], how="inner")
        tables.append(
            table.assign(
                model=label,
                league=outlook.league,
                season=season,
                half=outlook.half,
                share=share,
                as_of=outlook.as_of,
            )
        )
    return tables


def _find_share_date(rows: pd.DataFrame, final: SeasonOutlook, share: float) -> pd.Timestamp:
    """Return the day on which that `share` of the table's games, or of a knockout cup's, had been played."""
    rows = rows[leagues.is_played(rows) & (rows["date"] >= final.started)]
    if not final.positions.empty:
        # Some sources do not mark their playoffs, which then follow the table's last game.
        rows = rows[~rows["playoff"]].sort_values("date").head(int(final.table["played"].sum()) // 2)
    return pd.Timestamp(rows["date"].sort_values().iat[int(share * len(rows))])


def _get_outcomes(final: SeasonOutlook) -> pd.Series:
    """Return whether each event occurred, by team and event. An event must be decided for every team."""
    decided = final.certain.loc[:, (final.certain != "").all()]
    # An unfinished season would count only if it was decided early, a selection bias toward bold forecasts.
    if final.games_left or decided.empty:
        raise UserError(_UNFINISHED_MESSAGE)
    if "p_title" in final.table:
        decided = decided.drop(columns="p_championship", errors="ignore")  # It duplicates the title.
    return pd.Series((decided == CLINCHED).rename_axis(columns="chance").stack(), name="happened")
