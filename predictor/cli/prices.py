"""The commands that give odds: `predict`, `odds` and `convert`."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, BadParameter, Option

from predictor.cli.legend import Legend, format_legend
from predictor.cli.options import (
    AsOf,
    Days,
    ExposureOptions,
    Inputs,
    Markets,
    Neutral,
    OddsFormat,
    OneModel,
    OverrideOptions,
    OverroundMethod,
    PageFormat,
    Round,
    TableFormat,
    declare_choice,
    declare_file,
)
from predictor.cli.outputs import check_outputs
from predictor.cli.sources import SourceOptions
from predictor.cli.terminal import print_notes

if TYPE_CHECKING:
    from predictor.forecasting.result import Predictions


def _parse_prices(prices: str) -> list[float | None]:
    """Return the decimal odds in the value of `--prices`, with None for one that is left empty."""
    from leagues import OddsError, odds
    from predictor.pricing.conversion import detect_odds_format

    has_decimal_commas = re.search(r"\d,\d+[\s;]|;", prices)
    texts = re.split(r"\s*;\s*|\s+" if has_decimal_commas else r"\s*,\s*|\s+", prices.strip())
    if not any(texts):
        raise BadParameter("give one price at least.", param_hint="--prices")
    try:
        odds_format = detect_odds_format(list(filter(None, texts))).replace("probability", "decimal")
    except OddsError:
        raise OddsError(
            f"Cannot detect the odds format of --prices {prices}. Write all the odds in one format, and"
            " American odds with their signs, as in +175,-145."
        ) from None
    return [float(odds.to_decimal(text.replace(",", "."), odds_format)) if text else None for text in texts]


@dataclass
class ForecastOptions(OverrideOptions):
    """The model, and what is known about the fixtures."""

    model: OneModel = None
    as_of: AsOf = None
    neutral: Neutral = False
    prices: Annotated[
        str | None, Option(metavar="HOME,[DRAW,]AWAY", help="With --match: your bookmaker's odds.")
    ] = None
    inputs: Inputs = "odds"

    def predict(
        self, source: SourceOptions, horizon_days: int = 0, ledger: Path | None = None, **arguments: Any
    ) -> "Predictions":
        """Load `source`, call `predictor.predict` with further `arguments`, and record in any `ledger`."""
        import predictor
        from predictor.cli.models import create_model

        matches = source.load_as_of(self.as_of, horizon_days, live_odds=True)
        predict = predictor.Ledger(ledger).predict if ledger else predictor.predict
        return predict(
            matches,
            create_model(self.model, matches, source.priors),
            as_of=self.as_of,
            neutral=self.neutral,
            prices=None if self.prices is None else _parse_prices(self.prices),
            inputs=self.inputs,
            **self.to_arguments(),
            **arguments,
        )


def predict(
    source: SourceOptions,
    forecast: ForecastOptions,
    exposure: ExposureOptions,
    days: Days = 7,
    round_: Round = None,
    fixtures: Annotated[
        Path | None, declare_file("Your own fixtures, with optional odds and starters.")
    ] = None,
    new_team: Annotated[
        list[str] | None, Option(metavar="NAME", help="Confirm a new team whose name resembles a known one.")
    ] = None,
    match: Annotated[tuple[str, str] | None, Option(metavar="HOME AWAY", help="Only this match.")] = None,
    price: Annotated[
        str,
        Option(
            metavar="NAME",
            help="Bet at the sources' best odds or at one bookmaker's, not at their average.",
            show_default=False,
        ),
    ] = "closing",
    market: Markets = None,
    line: Annotated[
        float | None, Option(help="With --prices and --market: the total, or the home team's handicap.")
    ] = None,
    table_name: Annotated[
        Literal["forecasts", "offers"], declare_choice("The forecasts, or all odds by their edge.", "--show")
    ] = "forecasts",
    kelly: Annotated[float, Option(help="The Kelly fraction.")] = 0.25,
    cap: Annotated[float, Option(help="The maximum fraction of the bankroll on one bet.")] = 0.02,
    min_edge: Annotated[float, Option(help="Bet only above this edge.")] = 0.02,
    commission: Annotated[float, Option(help="An exchange's commission on winnings.")] = 0.0,
    ledger: Annotated[
        Path | None, declare_file("Record the forecasts here, and settle earlier ones.")
    ] = None,
    odds: OddsFormat = "decimal",
    output_format: PageFormat = "table",
    legend: Legend = False,
) -> None:
    """Forecast the upcoming fixtures, with fair odds and any advised bets."""
    from backtests import Staking
    from backtests.odds_columns import convert_odds_columns
    from leagues.schema.contests import CONTEST_SPORT
    from predictor.cli.tables import print_table, write_stdout
    from predictor.forecasting.result import OFFER_COLUMNS, deduplicate_offers
    from predictor.forecasting.stakes import build_offer_notes

    check_outputs(source.list_input_paths(), [(ledger, None)])
    staking = Staking(
        stake="kelly",
        fraction=kelly,
        cap=cap,
        markets=[name.lower() for name in market or ()],
        min_edge=min_edge,
        commission=commission,
        price=price,
        **vars(exposure),
    )
    predictions = forecast.predict(
        source,
        days,
        ledger,
        days=days,
        round=round_,
        fixtures=fixtures,
        new_teams=new_team or (),
        match=match,
        line=line,
        staking=staking,
        **source.read_options,
    )
    notes = predictions.notes
    if table_name == "offers":
        offers = deduplicate_offers(predictions.offers)
        full_table = summary = convert_odds_columns(offers[OFFER_COLUMNS], odds)
        notes = build_offer_notes(offers, notes)
    else:
        full_table = convert_odds_columns(predictions.table, odds)
        summary = replace(predictions, table=full_table).summary
    if output_format == "html" and table_name != "offers" and predictions.sport != CONTEST_SPORT:
        from predictor.site.pages import render_forecasts_page

        write_stdout(render_forecasts_page(predictions, summary, odds))
    elif len(full_table) or output_format in ("csv", "json", "html"):
        title = f"{table_name.title()} as of {predictions.as_of:%Y-%m-%d}"
        print_table(
            full_table if output_format in ("csv", "json") else summary, output_format, title, notes, odds
        )
    if legend:
        print_notes(*format_legend(summary.columns))
    print_notes(*notes)


def odds(
    source: SourceOptions,
    match: Annotated[tuple[str, str], Option(metavar="HOME AWAY", help="The two teams.")],
    forecast: ForecastOptions,
    trust: Annotated[
        float | None,
        Option(metavar="W", help="Price from the blend, with this model weight: 0 is the market alone."),
    ] = None,
    total: Annotated[list[float] | None, Option(metavar="LINE", help="Price this total. Repeatable.")] = None,
    handicap: Annotated[
        list[float] | None, Option(metavar="LINE", help="Price this handicap for the home team. Repeatable.")
    ] = None,
    odds: OddsFormat = "decimal",
    output_format: TableFormat = "table",
) -> None:
    """Price every market of one match."""
    from backtests.display import format_cells
    from backtests.odds_columns import convert_odds_columns
    from leagues.diagnostics import strip_remedy
    from predictor.cli.tables import print_table
    from predictor.forecasting.price_sheet import build_price_sheet

    predictions = forecast.predict(source, match=match, trust=trust)
    row = predictions.table.iloc[0]
    sheet = build_price_sheet(predictions, trust, totals=total or (), handicaps=handicap or ())
    print_table(convert_odds_columns(sheet.table, odds), output_format, odds_format=odds)
    print_notes(*sheet.notes)
    if row.get("stake", 0) > 0:
        (price,) = format_cells(convert_odds_columns(predictions.table[["odds"]], odds), odds)["odds"]
        print_notes(f"The best bet is {row.bet} at {price}: edge {row.edge:+.1%}, stake {row.stake:.1%}.")
    print_notes(*map(strip_remedy, predictions.notes))  # Their remedies are options of `predict`.


def convert(
    values: Annotated[list[str], Argument(metavar="VALUE...", help="Such as 2.5, -110, +150, 3/2 or 40%.")],
    input_format: Annotated[
        Literal["decimal", "american", "fractional", "probability", "gap"] | None,
        declare_choice("The format of the values. A gap is an Elo rating difference.", "--from"),
    ] = None,
    remove_margin: Annotated[
        bool, Option("--remove-margin", help="Remove the overround from one market's odds.")
    ] = False,
    add_margin: Annotated[
        float | None, Option(metavar="SHARE", help="An overround to add, such as 0.05.")
    ] = None,
    method: OverroundMethod = "power",
    output_format: TableFormat = "table",
) -> None:
    """Convert between odds, probabilities and rating differences, or remove or add a margin (overround)."""
    from leagues.errors import UserError
    from predictor.cli.tables import print_table
    from predictor.pricing import conversion

    for text in values:
        if text.startswith("--"):
            raise UserError(f"No such option: {text}. See --help.")
    value_format = input_format or conversion.detect_odds_format(values)
    table = conversion.convert(
        values,
        value_format,
        remove_margin=method if remove_margin else None,
        add_margin=add_margin,
        method=method,
    )
    print_table(table, output_format)
    if input_format is None:
        print_notes(f"Read as {value_format}.")
    if len(values) > 1:
        probability_sum = conversion.convert(values, value_format)["probability"].sum()
        print_notes(f"As one market, the implied probabilities sum to {probability_sum:.2%}.")
