"""The `bet` command, which records placed bets in a ledger."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, BadParameter, Option

from predictor.cli.options import TableFormat, WindowOptions, declare_date, declare_file, parse_pairs
from predictor.cli.outputs import check_outputs
from predictor.cli.sources import OptionalSourceOptions
from predictor.cli.terminal import print_notes

if TYPE_CHECKING:
    import pandas as pd


def bet(
    ledger_path: Annotated[
        Path, Argument(metavar="LEDGER", help="The ledger. With no further option, its bets are listed.")
    ],
    source: OptionalSourceOptions,
    match: Annotated[tuple[str, str] | None, Option(metavar="HOME AWAY", help="The two teams.")] = None,
    market: Annotated[str | None, Option(metavar="NAME", help="result, total or handicap.")] = None,
    selection: Annotated[
        str | None, Option(metavar="NAME", help="home, draw, away, over, under, or a team.")
    ] = None,
    line: Annotated[str | None, Option(metavar="L", help="The total, or your team's handicap.")] = None,
    price: Annotated[str | None, Option(metavar="ODDS", help="Such as 2.5, -110 or 6/4.")] = None,
    stake: Annotated[str | None, Option(metavar="X", help="The stake, in your own currency.")] = None,
    bookmaker: Annotated[str | None, Option(metavar="NAME", help="Where you placed the bet.")] = None,
    commission: Annotated[
        float | None, Option(metavar="RATE", help="An exchange's commission on winnings, such as 0.02.")
    ] = None,
    date: Annotated[str | None, declare_date("The day of the match, if the teams meet again soon.")] = None,
    bets: Annotated[Path | None, declare_file("A table of bets. Those already recorded are skipped.")] = None,
    void: Annotated[list[int] | None, Option(metavar="NUMBER", help="Void a mistaken entry.")] = None,
    output_format: TableFormat = "table",
) -> None:
    """Record the bets that you placed, void one, or list them all."""
    from predictor.ledger.database import Ledger

    terms = {"market": market, "line": line, "bookmaker": bookmaker, "date": date}
    is_single_bet = any(value is not None for value in (match, selection, price, stake, *terms.values()))
    if sum(map(bool, (is_single_bet, bets, void))) > 1:
        raise BadParameter("give one bet with --match, or --bets, or --void, and not several of these.")
    if commission is not None and not (is_single_bet or bets):
        raise BadParameter(
            "it is stored with new bets, so give --match or --bets.", param_hint="--commission"
        )
    if is_single_bet or bets or void:
        check_outputs([*source.list_input_paths(), *filter(None, [bets])], [(ledger_path, None)])
    ledger = Ledger(ledger_path)
    if void:
        print_notes(ledger.void(*void))
        return

    columns = parse_pairs("--column", source.column, "stake=Einsatz")
    matches = None
    if source.sources:
        seasons = source.list_seasons(WindowOptions(start=date, end=date), warm_up=False)
        matches = replace(source, column=None).load(seasons, warm_up=False)
    if bets:
        print_notes(
            ledger.add_bets(
                bets, matches, columns=columns, date_order=source.date_order, commission=commission
            )
        )
    elif is_single_bet:
        if match is None or selection is None or price is None or stake is None:
            raise BadParameter("a bet needs --match, --selection, --price and --stake.")
        print_notes(
            ledger.bet(match, selection, price, stake, matches=matches, commission=commission, **terms)
        )
    else:
        _print_bets(ledger.bets(matches), ledger_path, output_format)


def _print_bets(bets: "pd.DataFrame", ledger_path: Path, output_format: str) -> None:
    from predictor.cli.tables import print_table

    is_advised = bets["kind"] == "advised"
    if output_format == "table":
        if bets.empty:
            print_notes(
                f"{ledger_path} holds no bet yet. Record one with --match, --selection, --price and --stake."
            )
            return
        bets = bets.drop(columns="entered_at").dropna(axis=1, how="all")
        if not bets["commission"].any():
            bets = bets.drop(columns="commission")
        # A fraction such as 0.004 would be printed as 0.00.
        bets.loc[is_advised, bets.columns.intersection(["stake", "profit"])] *= 100
    print_table(bets, output_format)
    if is_advised.any():
        unit = "percentages" if output_format == "table" else "fractions"
        print_notes(f"The stake and profit of an advised bet are {unit} of the bankroll.")
