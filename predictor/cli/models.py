"""Creating the models that `--model` names. Commands import this module lazily, since it loads numba."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import pandas as pd
from typer import BadParameter

from leagues import UserError, is_contests
from leagues.schema.metadata import get_metadata
from predictor.cli.user_models import create_user_model, parse_user_spec
from predictor.models.base.model import Model
from predictor.models.registry import create_default_model, make_model


@runtime_checkable
class SupportsSave(Protocol):
    def save(self, path: Path) -> object:
        """Write the fitted model to `path`."""


def create_models(specs: list[str] | None, matches: pd.DataFrame, priors: Path | None) -> list[Any]:
    """Return the models in `specs`, or else the default one, for these matches or contests."""
    models: list[Any] = []
    for spec in specs or ():
        user_spec = parse_user_spec(spec)
        model = create_user_model(user_spec) if user_spec else make_model(spec, contests=is_contests(matches))
        models.append(model)
    return apply_user_inputs(models or [create_default_model(matches)], matches, priors)


def create_model(specs: list[str] | None, matches: pd.DataFrame, priors: Path | None) -> Any:
    """Return the one model of a command that takes no more."""
    if specs and len(specs) > 1:
        raise BadParameter("this command takes one model.", param_hint="--model")
    return create_models(specs, matches, priors)[0]


def apply_user_inputs(models: Sequence[Any], matches: pd.DataFrame, priors: Path | None) -> list[Any]:
    """Configure each model that can with `priors` and with the columns declared on `matches`.

    A user's class finds a declared column among its fixtures, so it counts as using it.

    Raises:
        UserError: There are such inputs, and no model uses them.
    """
    metadata = get_metadata(matches)
    inputs = {
        "covariates": list(metadata.known_before),
        "evidence": list(metadata.statistics),
        "priors": priors and str(priors),
    }
    settings = {name: value for name, value in inputs.items() if value}
    if not settings:
        return list(models)
    configured = [
        model._with_user_inputs(settings) if isinstance(model, Model) else model for model in models
    ]
    if all(model is None for model in configured):
        names = ", ".join(model.name for model in models)
        raise UserError(f"--covariate, --evidence and --priors mean nothing to {names}. Use --model kalman.")
    return [old if new is None else new for old, new in zip(models, configured, strict=True)]


def require_capabilities(model: object, command: str, **protocols: type) -> None:
    """Reject a user's `model` that lacks a method that `command` calls. Each keyword is a method's name."""
    for method, protocol in protocols.items():
        if not isinstance(model, protocol):
            message = f"{command} needs a method {method}(), which {type(model).__name__} lacks."
            raise BadParameter(message, param_hint="--model")
