"""The options and the output of the commands that score forecasts."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import BadParameter, Option

from predictor.cli.legend import Legend, format_legend
from predictor.cli.options import (
    ExposureOptions,
    Markets,
    OddsFormat,
    TableFormat,
    declare_choice,
    declare_file,
)
from predictor.cli.outputs import check_outputs
from predictor.cli.terminal import format_command_line, print_notes

if TYPE_CHECKING:
    import pandas as pd

    from backtests import Betting, Result

_TERMINAL_COLUMNS = {
    "ranking": (
        "model matches log_loss brier rps gap gap_low gap_high behind like_best ece slope underdog_bias"
    ),
    "calibration": "model outcome matches ece ece_perfect slope slope_error intercept intercept_error"
    " miscalibration discrimination uncertainty flagged",
}
_BETTING_TABLES = ("betting", "bets")
_SCORE_GROUPINGS = ("season", "league", "stage")
Grouping = Literal["season", "league", "stage", "market", "side", "odds", "edge"]
TableName = Literal["scores", "ranking", "calibration", "reliability", "bias", "betting", "bets"]


@dataclass
class StakingOptions(ExposureOptions):
    """The arguments of `Staking`. None means that the user did not give one."""

    stake: Annotated[
        Literal["flat", "kelly"] | None, declare_choice("Backtest betting with this staking plan.")
    ] = None
    price: Annotated[
        str | None,
        Option(metavar="NAME", help="The odds to bet at: closing, early, best, b365, early-best..."),
    ] = None
    min_edge: Annotated[float | None, Option(help="Bet only above this edge. [default: 0.02]")] = None
    fraction: Annotated[float | None, Option("--kelly", help="The Kelly fraction. [default: 0.25]")] = None
    cap: Annotated[
        float | None, Option(help="The maximum fraction of the bankroll on one bet. [default: 0.02]")
    ] = None
    commission: Annotated[
        float | None, Option(help="An exchange's commission on winnings, such as 0.02.")
    ] = None

    def to_arguments(self) -> dict[str, Any]:
        """Return the arguments that the user gave, validated before any work is done."""
        from backtests import Staking

        arguments = {name: value for name, value in vars(self).items() if value is not None}
        if arguments.keys() & {"fraction", "cap", "match_cap", "week_cap"}:
            arguments.setdefault("stake", "kelly")
        Staking(**arguments)
        return arguments


@dataclass
class OutputOptions:
    """Which tables of a result to print, and which files to write."""

    show: Annotated[TableName | None, declare_choice("The table to print.")] = None
    market: Markets = None
    by: Annotated[Grouping | None, declare_choice("Group the scores or the bets.")] = None
    forecasts: Annotated[Path | None, declare_file("Write every forecast, as CSV or JSON.")] = None
    report: Annotated[Path | None, declare_file("Write a self-contained HTML report.")] = None
    odds: OddsFormat = "decimal"
    output_format: TableFormat = "table"
    legend: Legend = False

    def __post_init__(self) -> None:
        from backtests import Staking

        self.market = list(Staking(markets=[name.lower() for name in self.market or ()]).markets)
        groups_scores = self.by in _SCORE_GROUPINGS and self.show == "scores"
        groups_bets = self.by != "stage" and self.show == "betting"
        if self.show and self.by and not (groups_scores or groups_bets):
            raise BadParameter("it prints a table of its own, so leave out --show.", param_hint="--by")

    def check_paths(self, inputs: list[str | Path]) -> None:
        """Reject output files that cannot be written, or that are among the run's `inputs`."""
        from backtests.outputs import FORECASTS, REPORT

        check_outputs(inputs, [(self.forecasts, FORECASTS), (self.report, REPORT)])

    def write_result(self, result: "Result", staking: dict[str, Any], default_table: TableName) -> None:
        """Write the requested files, then print the tables and notes of `result`.

        Args:
            result: The scored forecasts.
            staking: The arguments of `Staking`. If there are any, betting is backtested too.
            default_table: The table to print without `--show`.
        """
        from backtests.odds_columns import convert_odds_columns
        from predictor.cli.tables import save_forecasts, write_stdout

        needs_bets = self.show in _BETTING_TABLES or self.by in ("side", "odds", "edge")
        needs_bets |= self.by == "market" and not self.market
        markets = {"markets": self.market} if self.market else {}
        betting = result.bet(**staking, **markets) if staking or needs_bets else None
        names = self._select_tables(default_table, has_bets=betting is not None)
        market_results = {}
        if names[0] not in _BETTING_TABLES:
            market_results = self._score_markets(result, is_required=len(names) == 1)
        elif self.market:  # The notes and the report then cover the markets that were bet on.
            market_results = self._score_markets(result, is_required=False)
        if self.forecasts:
            save_forecasts(convert_odds_columns(result.forecasts, self.odds), self.forecasts)
        if self.report:
            report_markets = list(market_results) if self.market else []
            result.report(self.report, markets=report_markets, betting=betting, command=format_command_line())

        tables = []
        for name in names:
            if betting and name in _BETTING_TABLES:
                tables.append(self._build_betting_table(name, betting))
            elif market_results:
                tables.append(self._build_scores_table(name, market_results))
        for index, table in enumerate(tables):
            if index:
                write_stdout("\n")
            self._print_table(table)
        notes = []
        for market, scored in (market_results or {"result": result}).items():
            if default_table == "ranking":
                prefix = "" if market == "result" else f"{market.title()}: "
                notes += [prefix + line for line in scored.verdict]
            notes += scored.notes
        print_notes(*dict.fromkeys(notes), *(betting.notes if betting else ()))

    def print_betting(self, betting: "Betting") -> None:
        """Print bets that have no scores beside them."""
        self._print_table(self._build_betting_table(self.show or "betting", betting))
        print_notes(*betting.notes)

    def _print_table(self, table: "pd.DataFrame") -> None:
        from predictor.cli.tables import print_table

        if self.output_format == "table" and len(table):
            table = table.dropna(axis=1, how="all")
        print_table(table, self.output_format, odds_format=self.odds)
        if self.legend:
            print_notes(*format_legend(table.columns))

    def _select_tables(self, default_table: TableName, *, has_bets: bool) -> list[str]:
        """Return the names of the tables to print. Machine-readable output has exactly one."""
        if self.show or not has_bets:
            return [self.show or default_table]
        if self.output_format == "table":
            return [default_table, "betting"]
        return [default_table] if self.by == "stage" else ["betting"]

    def _score_markets(self, result: "Result", *, is_required: bool) -> dict[str, "Result"]:
        """Return `result` in each market. An unscorable market raises if `is_required`, else is noted."""
        from leagues.errors import UserError

        market_results = {}
        for market in self.market or ["result"]:
            try:
                market_results[market] = result.on_market(market)
            except UserError as error:
                if is_required:
                    raise
                print_notes(error)
        return market_results

    def _build_betting_table(self, name: str, betting: "Betting") -> "pd.DataFrame":
        from backtests.odds_columns import convert_odds_columns

        if name == "bets":
            return convert_odds_columns(betting.bets, self.odds)
        return betting.by(self.by) if self.by and self.by != "stage" else betting.summary

    def _build_scores_table(self, name: str, market_results: dict[str, "Result"]) -> "pd.DataFrame":
        import pandas as pd

        tables = {market: self._build_market_table(name, result) for market, result in market_results.items()}
        if not self.market:
            return tables["result"]
        return pd.concat(tables, names=["market"]).reset_index(level=0).reset_index(drop=True)

    def _build_market_table(self, name: str, result: "Result") -> "pd.DataFrame":
        if self.by and self.by in _SCORE_GROUPINGS:
            return result.breakdown(self.by)
        if name == "scores" and self.output_format == "table":
            return result.summary  # It has no confidence intervals, and so is faster.
        table = result.reliability() if name == "reliability" else getattr(result, name)
        is_abridged = self.output_format == "table" and name in _TERMINAL_COLUMNS
        return table.filter(_TERMINAL_COLUMNS[name].split()) if is_abridged else table
