"""The calibration table and the bias table of one model."""

from collections.abc import Mapping

import pandas as pd

from backtests.metrics.calibration import (
    compute_calibration_error,
    decompose_brier_score,
    fit_calibration_line_with_test,
)
from backtests.metrics.uncertainty import SIGNIFICANCE_LEVEL, BinarySample, adjust_p_values, estimate_bias

NO_BIAS = "no clear bias"


def _summarize_sample(sample: BinarySample) -> dict[str, float]:
    return {"matches": len(sample.p), "forecast": sample.p.mean(), "observed": sample.happened.mean()}


def build_calibration_table(samples: Mapping[str, BinarySample]) -> pd.DataFrame:
    """Return a row for each outcome in `samples`. `flagged` has a family-wise error rate of 5%."""
    rows = []
    for outcome, sample in samples.items():
        ece, ece_perfect = compute_calibration_error(sample)
        row = {"outcome": outcome, **_summarize_sample(sample), "ece": ece, "ece_perfect": ece_perfect}
        rows.append(row | fit_calibration_line_with_test(sample)._asdict() | decompose_brier_score(sample))
    table = pd.DataFrame(rows)
    return table.assign(flagged=[p < SIGNIFICANCE_LEVEL for p in adjust_p_values(table["p_value"].tolist())])


def build_bias_table(samples: Mapping[str, BinarySample]) -> pd.DataFrame:
    """Return the observed minus the forecast rate, with a 95% interval, for each non-empty group."""
    rows = []
    for group, sample in samples.items():
        if len(sample.p):
            bias, low, high, p_value = estimate_bias(sample)
            direction = "underrated" if bias > 0 else "overrated"
            verdict = direction if p_value < SIGNIFICANCE_LEVEL else NO_BIAS
            row = {"group": group, **_summarize_sample(sample)}
            rows.append(row | {"bias": bias, "low": low, "high": high, "verdict": verdict})
    return pd.DataFrame(rows)
