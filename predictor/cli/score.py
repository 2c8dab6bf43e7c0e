"""The `score` command, which evaluates external forecasts or a ledger."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from predictor.cli.options import OverroundMethod, WindowOptions, parse_pairs
from predictor.cli.outputs import Force
from predictor.cli.result_output import OutputOptions, StakingOptions
from predictor.cli.sources import OptionalSourceOptions, SourceOptions
from predictor.cli.terminal import print_notes

if TYPE_CHECKING:
    import pandas as pd

    from predictor.ledger.database import Ledger


def score(
    file: Annotated[Path, Argument(help="A table of forecasts, FiveThirtyEight's files, or a ledger.")],
    source: OptionalSourceOptions,
    window: WindowOptions,
    output: OutputOptions,
    staking_options: StakingOptions,
    model: Annotated[
        list[str] | None, Option("--model", "-m", metavar="NAME", help="Only these of its models.")
    ] = None,
    late: Annotated[bool, Option("--late", help="Count a ledger's entries made after the start.")] = False,
    margin: OverroundMethod = "power",
    force: Force = False,
) -> None:
    """Score forecasts made elsewhere, or a ledger's forecasts and bets."""
    import backtests
    from predictor.ledger import database, storage

    output.check_paths([file, *source.list_input_paths()])
    staking = staking_options.to_arguments()
    columns = parse_pairs("--column", source.column, "p_home=Heim")
    ledger = database.Ledger(file) if storage.is_ledger(file) else None
    matches = None
    if source.sources:
        matches = _load_results(file, ledger, replace(source, column=None), window, columns)
    filters: dict[str, Any] = {"models": model, "margin": margin, "sport": source.sport}
    if ledger:
        _score_ledger(ledger, matches, output, staking, window, late=late, **filters)
    else:
        result = backtests.score(
            file, matches, columns=columns, date_order=source.date_order, **filters, **vars(window)
        )
        output.write_result(result, staking, default_table="ranking")


def _load_results(
    file: Path, ledger: "Ledger | None", source: SourceOptions, window: WindowOptions, columns: dict[str, str]
) -> "pd.DataFrame":
    """Load `source`. Without a `window`, a named league is downloaded for the seasons that `file` covers."""
    from leagues import DownloadError, diagnostics
    from leagues.loaders.files import build_read_options
    from leagues.loaders.forecasts import read_forecast_days

    if not (window.season or window.start) and source.named_leagues and file.is_file():
        sport = source.sport or source.named_leagues[0].sport
        read_options = build_read_options(sport, columns, source.date_order)
        days = ledger.days() if ledger else read_forecast_days(file, read_options)
        if not days.empty:
            covered = WindowOptions(
                start=f"{days.min():%Y-%m-%d}", end=window.end or f"{days.max():%Y-%m-%d}"
            )
            try:
                return source.load(source.list_seasons(covered, warm_up=False), warm_up=False)
            except DownloadError as error:  # The file may cover more than the provider or the cache.
                cause = f"Not every season of {file} is available, so the default seasons are used. "
                print_notes(diagnostics.Diagnostic(cause, error))
    return source.load(source.list_seasons(window))


def _score_ledger(
    ledger: "Ledger",
    matches: "pd.DataFrame | None",
    output: OutputOptions,
    staking: dict[str, Any],
    window: WindowOptions,
    **filters: Any,
) -> None:
    """Print the scores and the recorded bets of `ledger`. `filters` are arguments of `Ledger.score`."""
    import pandas as pd

    from predictor.cli.tables import print_table
    from predictor.ledger.database import EmptyRecordError

    recorded = None
    if not staking.keys() & {"price", "trust"}:  # Those two select bets afresh.
        markets: dict[str, Any] = {"markets": output.market} if output.market else {}
        recorded = ledger.betting(matches, window=vars(window), **filters, **staking, **markets)
    if recorded and output.show in ("betting", "bets") and not (output.report or output.forecasts):
        output.print_betting(recorded)
        return

    has_bets = recorded is not None and len(recorded.bets) > 0
    is_default_view = output.output_format == "table" and not output.show
    try:
        result = ledger.score(matches, **filters, **vars(window))
    except EmptyRecordError as error:
        if recorded and has_bets and (staking or is_default_view):
            output.print_betting(recorded)
            print_notes(error)
            return
        if output.output_format in ("csv", "json"):  # A program still expects a table.
            empty_scores = pd.DataFrame(columns=["model", "matches", "log_loss", "brier", "rps"])
            print_table(empty_scores, output.output_format)
        print_notes(error, *(recorded.notes if recorded else ()))
        return
    if has_bets and is_default_view:
        staking = staking or {"stake": "flat"}
    output.write_result(result, staking, default_table="ranking")
    if recorded and not has_bets and not staking:
        print_notes(*recorded.notes)
