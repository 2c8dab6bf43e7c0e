"""A league's track record: live from the ledger if there is one, and otherwise from a backtest."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

import backtests
from backtests.walk_forward.capabilities import SupportsPresetDate
from leagues.schema.columns import OUTCOMES
from predictor.ledger.database import EmptyRecordError, Ledger

MIN_SCORED_MATCHES = 30
"""With fewer matches, scores are uninformative, and the market's could reveal its odds."""
RESULT_COLUMNS = [
    *("home_score", "away_score", "decided_in"),
    *("home_shootout", "away_shootout", "home_extra_time", "away_extra_time"),
]
_MIN_BIN_MATCHES = 5
_MAX_LAST_WEEK_MATCHES = 60


@dataclass(frozen=True)
class TrackRecord:
    """One model's scored forecasts of one season of a league."""

    result: backtests.Result
    is_live: bool
    is_in_sample: bool = False
    """Whether the model's preset was fitted on some of these matches."""

    @cached_property
    def forecasts(self) -> pd.DataFrame:
        """The forecasts with their results."""
        return self.result.forecasts.assign(**self.result.matches.reindex(columns=RESULT_COLUMNS))

    @cached_property
    def outcomes(self) -> list[str]:
        """The outcomes that were scored."""
        return list(OUTCOMES) if "draw" in self.result.samples(self.result.models[0]) else ["home", "away"]

    @cached_property
    def last_week(self) -> pd.DataFrame:
        return select_last_week(self.forecasts)

    @cached_property
    def scores(self) -> pd.DataFrame:
        """The model's row of `Result.ranking`, then the market's if it priced enough matches."""
        return self.result.ranking[self.result.ranking["matches"] >= MIN_SCORED_MATCHES]

    @cached_property
    def score_rows(self) -> dict[str, list[float]]:
        """By label: match count, log loss and Brier score. The market is compared on the same matches."""
        metrics = ["matches", "log_loss", "brier"]
        rows = {"Our forecasts": self.scores.iloc[0][metrics].tolist()}
        if len(self.scores) > 1:
            if not self.result.all_priced:
                priced_metrics = [f"priced_{name}" for name in metrics]
                rows["Ours, where there were odds"] = self.scores.iloc[0][priced_metrics].tolist()
            rows["The market"] = self.scores.iloc[1][metrics].tolist()
        return rows

    @cached_property
    def reliability(self) -> dict[str, pd.DataFrame]:
        """By outcome, the reliability curves of the model and the market."""
        curves = self.result.reliability()
        curves = curves[curves["model"].isin(self.scores["model"]) & (curves["matches"] >= _MIN_BIN_MATCHES)]
        return {str(outcome): rows for outcome, rows in curves.groupby("outcome", sort=False)}


def select_last_week(matches: pd.DataFrame) -> pd.DataFrame:
    """Return the `matches` of the last seven days of play, newest first."""
    week = matches[matches["date"] > matches["date"].max() - pd.Timedelta(days=7)]
    return week.tail(_MAX_LAST_WEEK_MATCHES).sort_values("date", ascending=False, kind="stable")


def run_backtest_record(
    history: pd.DataFrame, model: backtests.Forecaster, league: str, season: int, inputs: str
) -> TrackRecord:
    """Backtest `model` on one `season` of `league` in `history`, at the level of `inputs`."""
    result = backtests.run(history, model, league=league, season=season, inputs=inputs)
    preset_end = model.fitted_until(history) if isinstance(model, SupportsPresetDate) else None
    is_in_sample = preset_end is not None and result.matches["date"].min() <= preset_end
    return TrackRecord(result, is_live=False, is_in_sample=is_in_sample)


def read_ledger_record(
    ledger: Ledger, history: pd.DataFrame, league: str, day: pd.Timestamp
) -> TrackRecord | None:
    """Return the live record of `league` before `day`, in its last season with results in `history`.

    Of several models, it takes the one with the most forecasts, whatever their scores.
    """
    recorded = ledger.forecasts()
    recorded = recorded[(recorded["league"] == league) & (recorded["date"] < day) & ~recorded["late"]]
    if recorded.empty:
        return None
    model = recorded.drop_duplicates(["match", "model"])["model"].value_counts().index[0]
    try:
        forecasts = ledger.score(history, sport=recorded["sport"].iat[0], models=[model]).forecasts
    except EmptyRecordError:
        return None
    forecasts = forecasts[(forecasts["league"] == league) & (forecasts["date"] < day)]
    if forecasts.empty:
        return None
    last_season = forecasts[forecasts["season"] == forecasts["season"].max()]
    return TrackRecord(backtests.score(last_season, history), is_live=True)
