"""The options that commands share. A dataclass is a group of options; see `flatten_option_groups`."""

from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from inspect import Parameter, Signature, signature
from typing import Annotated, Any, Literal

from typer import BadParameter, Option
from typer.models import OptionInfo


def declare_choice(help_text: str, *names: str) -> OptionInfo:
    return Option(*names, help=help_text, case_sensitive=False)


def declare_date(help_text: str, *names: str) -> OptionInfo:
    return Option(*names, help=help_text, metavar="DATE")


def declare_file(help_text: str, *names: str) -> OptionInfo:
    return Option(*names, help=help_text, metavar="FILE")


_MODEL_SPEC = "NAME|FILE.py:CLASS[:key=value,...]"
OneModel = Annotated[
    list[str] | None,
    Option("--model", "-m", metavar=_MODEL_SPEC, help="The model. By default, the best for the sport."),
]
Models = Annotated[
    list[str] | None, Option("--model", "-m", metavar=_MODEL_SPEC, help="A model to run. Repeatable.")
]
TableFormat = Annotated[Literal["table", "csv", "json"], declare_choice("The output format.", "--format")]
PageFormat = Annotated[
    Literal["table", "csv", "json", "markdown", "html"], declare_choice("The output format.", "--format")
]
OddsFormat = Annotated[
    Literal["decimal", "american", "fractional"], declare_choice("The odds format.", "--odds")
]
Inputs = Annotated[
    Literal["results", "stats", "odds"],
    declare_choice("Learn from results, from statistics too, or also from the odds of earlier matches."),
]
Period = Annotated[
    Literal["match", "day", "half-week", "week"], declare_choice("How often the model is updated.")
]
OverroundMethod = Annotated[
    Literal["power", "multiplicative", "additive", "shin", "odds-ratio"],
    declare_choice("The method that removes the bookmakers' margin (overround)."),
]
AsOf = Annotated[
    str | None, declare_date("Use only what was known at the start of this day. [default: today]")
]
Days = Annotated[int, Option(help="The forecast horizon in days.")]
Round = Annotated[str | None, Option("--round", "--week", metavar="NAME", help="A round, or an NFL week.")]
Neutral = Annotated[bool, Option("--neutral", help="With --match: at a neutral venue.")]
Seed = Annotated[int, Option(help="The random seed.")]
Starters = Annotated[
    list[str] | None, Option(metavar="TEAM=NAME", help="Name a team's starting quarterback or goalie.")
]
Markets = Annotated[
    list[str] | None, Option("--market", metavar="NAME", help="result, total or handicap. Repeatable.")
]


@dataclass
class OverrideOptions:
    """What the user knows and the data lack."""

    adjust: Annotated[
        list[str] | None, Option(metavar="TEAM=X", help="Make a team X goals or points a match stronger.")
    ] = None
    starter: Starters = None

    def to_arguments(self) -> dict[str, Any]:
        """Return the Python API's arguments `adjust` and `starters`."""
        adjustments = parse_numeric_pairs("--adjust", self.adjust, "KC=-3.5")
        if len(adjustments) < len(self.adjust or ()):
            raise BadParameter("give each team once.", param_hint="--adjust")
        return {
            "adjust": adjustments,
            "starters": parse_pairs("--starter", self.starter, "KC=Gardner Minshew"),
        }


@dataclass
class ExposureOptions:
    """The limits on stakes that `predict` and the betting backtests share."""

    match_cap: Annotated[
        float | None, Option(help="The maximum fraction of the bankroll on one match. [default: --cap]")
    ] = None
    week_cap: Annotated[
        float | None, Option(help="The maximum fraction of the bankroll in one week. [default: 0.25]")
    ] = None
    max_odds: Annotated[
        float | None, Option(metavar="PRICE", help="Place no bet at decimal odds above this.")
    ] = None
    trust: Annotated[
        float | None,
        Option(metavar="W", help="The model's weight against the market, from 0 to 1. [default: estimated]"),
    ] = None


@dataclass
class WindowOptions:
    """The matches to score or print."""

    season: Annotated[list[int] | None, Option(metavar="YEAR", help="A season, by its starting year.")] = None
    start: Annotated[str | None, declare_date("The first day.", "--from")] = None
    end: Annotated[str | None, declare_date("The last day.", "--to")] = None
    league: Annotated[
        str | None, Option(metavar="NAME", help="Only this league, of those in the sources.")
    ] = None


def parse_pairs(option: str, values: list[str] | None, example: str) -> dict[str, str]:
    """Parse the `KEY=VALUE` texts that were given for `option`.

    Raises:
        BadParameter: A key or a value is empty. The message shows `example`.
    """
    parts = [text.partition("=") for text in values or ()]
    if not all(key.strip() and value.strip() for key, _, value in parts):
        raise BadParameter(f"write it like {example}.", param_hint=option)
    return {key.strip(): value.strip() for key, _, value in parts}


def parse_numeric_pairs(option: str, values: list[str] | None, example: str) -> dict[str, float]:
    """Parse `KEY=NUMBER` texts as `parse_pairs` does."""
    try:
        return {key: float(text) for key, text in parse_pairs(option, values, example).items()}
    except ValueError:
        raise BadParameter(f"write it like {example}.", param_hint=option) from None


def flatten_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Return `command` as Typer takes it, with one option for each field of a dataclass parameter."""
    parameters = signature(command).parameters.values()
    groups: dict[str, Any] = {p.name: p.annotation for p in parameters if is_dataclass(p.annotation)}
    group_fields = {name: signature(group).parameters for name, group in groups.items()}
    options = [p for p in parameters if p.name not in groups]
    for fields in group_fields.values():
        options += fields.values()

    def call_command(**arguments: object) -> None:
        for name, group in groups.items():
            arguments[name] = group(**{field: arguments.pop(field) for field in group_fields[name]})
        command(**arguments)

    call_command.__name__, call_command.__doc__ = command.__name__, command.__doc__
    call_command.__annotations__ = {p.name: p.annotation for p in options}
    keyword_options = [p.replace(kind=Parameter.KEYWORD_ONLY) for p in options]
    call_command.__dict__["__signature__"] = Signature(keyword_options)
    return call_command
