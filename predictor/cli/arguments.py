"""The command line's spelling of the arguments that diagnostics refer to."""

import shlex
from collections.abc import Mapping
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from leagues.diagnostics import Argument

_OPTION_NAMES = {
    "columns": "column",
    "deductions": "deduct",
    "end": "to",
    "games_played": "games",
    "known_before": "covariate",
    "markets": "market",
    "models": "model",
    "new_teams": "new-team",
    "results": "result",
    "start": "from",
    "starters": "starter",
    "statistics": "evidence",
}
"""The options whose names differ from those of their Python parameters."""


def format_option(argument: "Argument") -> str:
    """Return `argument` as it is typed in a shell, such as `--column 'date=Match day'`."""
    option = "--" + _OPTION_NAMES.get(argument.name, argument.name.replace("_", "-"))
    if argument.value is None or argument.value is True:
        return option
    if isinstance(argument.value, Mapping):
        values = [f"{key}={value}" for key, value in argument.value.items()]
    else:
        values = list(map(str, argument.value if isinstance(argument.value, list) else [argument.value]))
    return " ".join(f"{option} {shlex.quote(value)}" for value in values)
