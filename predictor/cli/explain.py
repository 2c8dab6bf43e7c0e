"""The `explain` command."""

from pathlib import Path
from typing import Annotated

from typer import Option

from predictor.cli.options import (
    AsOf,
    Days,
    Inputs,
    Neutral,
    OneModel,
    OverrideOptions,
    Round,
    TableFormat,
    declare_file,
)
from predictor.cli.sources import SourceOptions
from predictor.cli.terminal import print_notes


def explain(
    source: SourceOptions,
    overrides: OverrideOptions,
    match: Annotated[
        tuple[str, str] | None, Option(metavar="HOME AWAY", help="One match. [default: the upcoming ones]")
    ] = None,
    neutral: Neutral = False,
    days: Days = 7,
    round_: Round = None,
    fixtures: Annotated[Path | None, declare_file("Your own fixtures.")] = None,
    model: OneModel = None,
    as_of: AsOf = None,
    inputs: Inputs = "odds",
    output_format: TableFormat = "table",
) -> None:
    """Decompose a match's expected margin into strength, form, home advantage and other components."""
    import predictor
    from predictor.cli import models, tables

    matches = source.load_as_of(as_of, days)
    explanation = predictor.explain(
        matches,
        models.create_model(model, matches, source.priors) if model or source.has_user_inputs else None,
        as_of=as_of,
        days=days,
        round=round_,
        fixtures=fixtures,
        match=match,
        neutral=neutral,
        inputs=inputs,
        **overrides.to_arguments(),
        **source.read_options,
    )
    if output_format != "table":
        tables.print_table(explanation.table, output_format)
    elif len(explanation.table):
        tables.print_table(explanation.summary, output_format)
    if len(explanation.table) == 1:
        row = explanation.table.iloc[0]
        draw = f", a draw {row.p_draw:.1%}" if row.p_draw >= 0.01 else ""
        print_notes(f"{row.home} {row.p_home:.1%}{draw}, {row.away} {row.p_away:.1%}.")
    print_notes(*explanation.notes)
