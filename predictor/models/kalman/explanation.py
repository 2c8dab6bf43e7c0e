"""The additive decomposition of a forecast's expected margin, which `explain` returns."""

from collections.abc import Mapping

import numpy as np

from backtests.results import IDENTITY_COLUMNS
from leagues.arrays import FloatArray
from predictor.models.base.state import ModelState
from predictor.models.kalman import components, design, stages


def decompose_margins(
    state: ModelState, workspace: stages.Workspace, forecasts: Mapping[str, FloatArray]
) -> dict[str, FloatArray]:
    """Split each expected margin into the contributions of states, offsets and corrections.

    Whatever multiplies the whole strength difference, such as the scoring rate or the calibration slope,
    multiplies each contribution alike.

    Args:
        state: The state from which the forecasts were made, with no update since.
        workspace: The trace of that run.
        forecasts: Its forecast columns.

    Returns:
        The columns of `explain`: the contributions, and their sum `expected_margin`.
    """
    trace = stages.Workspace._make(array[:-1] for array in workspace)  # The last row is scratch space.
    entries, sides = trace.entries, trace.sides
    means = state.arrays["states"]["mean"][entries["state"]]
    # h (F m + c), with shape (match, entry). Then both sides together, with shape (component, match).
    by_entry = entries["loading"] * (entries["coefficient"] * means + entries["intercept"])
    by_component = by_entry[:, np.array(design.SIDE_POSITIONS)].sum(axis=1).T
    league_home_advantage = by_entry[:, design.LEAGUE_POSITIONS[components.HOME_ADVANTAGE]]

    def compute_contrast(*fields: str) -> FloatArray:
        return np.sum([sides[field][:, 0] - sides[field][:, 1] for field in fields], axis=0)

    form_recalibration = compute_contrast("form_recalibration")
    class_recalibration = compute_contrast("recalibration") - form_recalibration
    parts = {
        "league_strength": by_component[components.COUNTRY],
        "class": by_component[components.LONG_TERM] + by_component[components.ABROAD] + class_recalibration,
        "form": by_component[components.MEDIUM_TERM]
        + by_component[components.SHORT_TERM]
        + form_recalibration,
        "home_advantage": league_home_advantage
        + by_component[components.TEAM_HOME_ADVANTAGE]
        + trace.late_home_advantages,
        "rest": compute_contrast("rest_effect"),
        "starter": by_component[components.STARTER]
        + compute_contrast("starter_effect", "starter_correction"),
        "at_stake": compute_contrast("importance_effect"),
        "statistics": compute_contrast("team_correction", "user_correction"),
    }
    for name, effects in zip(state.settings["covariates"], trace.covariate_effects.T, strict=True):
        is_reserved = name in (*parts, "adjustment", "expected_margin", *IDENTITY_COLUMNS)
        parts[f"{name} (covariate)" if is_reserved else name] = effects

    margins = trace.differences
    if "expected_home" in forecasts:
        score_margins = forecasts["expected_home"] - forecasts["expected_away"]
        margins = np.where(np.isnan(score_margins), margins, score_margins)
    totals = np.sum(list(parts.values()), axis=0)
    scales = np.divide(margins, totals, out=np.ones(len(totals)), where=np.abs(totals) > 1e-12)
    scaled = {name: values * scales + 0.0 for name, values in parts.items()}  # Adding 0 turns -0.0 into 0.0.
    return scaled | {"expected_margin": margins}
