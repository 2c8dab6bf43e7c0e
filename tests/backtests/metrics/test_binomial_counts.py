"""Calibration statistics of samples that are aggregated to binomial counts."""

import numpy as np
import pytest

from backtests.metrics import calibration
from backtests.metrics.uncertainty import BinarySample


def test_a_gridded_sample_gives_the_statistics_of_its_rows():
    rng = np.random.default_rng(0)
    p = np.append(rng.beta(1, 2, 300_000), [0.0, 1.0])
    happened = rng.random(len(p)) < p**1.1
    sample = BinarySample(p, happened, np.zeros(len(p), int))
    exact = calibration.BinomialCounts(p, np.ones(len(p)), happened)
    assert len(calibration.to_binomial_counts(sample).p) < len(p) / 10
    errors = [calibration.compute_calibration_error(form) for form in (sample, exact)]
    assert errors[0] == pytest.approx(errors[1], abs=1e-6)
    slopes = [calibration.fit_calibration_line([form]).slope for form in (sample, exact)]
    assert slopes[0] == pytest.approx(slopes[1], abs=1e-5)


@pytest.mark.parametrize("rates", [[0.55], [0.45, 0.25, 0.3]])
@pytest.mark.parametrize(("spread", "has_slope"), [(0.0, False), (0.002, False), (0.05, True)])
def test_forecasts_that_barely_vary_have_no_slope(rates, spread, has_slope):
    rng = np.random.default_rng(0)
    samples = []
    for rate in rates:
        p = rng.normal(rate, spread, 300)
        samples.append(BinarySample(p, rng.random(300) < p, np.arange(300)))
    assert np.isfinite(calibration.fit_calibration_line(samples).slope) == has_slope
