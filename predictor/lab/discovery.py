"""The symbolic regression behind Beta Elo: which Beta distribution approximates a logit-normal one?"""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from leagues.arrays import FloatArray
from leagues.errors import UserError
from predictor.lab.experiment import Experiment, check_sizes
from predictor.models.ratings.beta_elo import compute_sample_size

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PUBLISHED_FORMULA = "1 / (p * q * V)"
_FEATURE_NAMES = ["p", "q", "V", "1"]
_OPERATORS = {"add": "+", "mul": "*", "div": "/"}
_LOG_TOLERANCE = 0.1


def fit_beta_distributions(mean: FloatArray, std: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Fit a Beta distribution to each logistic(N(mean, std^2)), by maximum likelihood.

    Returns:
        The mean alpha / (alpha + beta), and the sample size alpha + beta, of each fit.

    Raises:
        ArithmeticError: A fit did not converge.
    """
    from scipy.special import digamma, expit, log_expit, polygamma

    # The sufficient statistics E[log p] and E[log(1 - p)], by Gauss-Hermite quadrature.
    nodes, weights = np.polynomial.hermite_e.hermegauss(80)
    log_odds = mean[:, None] + std[:, None] * nodes
    mean_logs = log_expit([log_odds, -log_odds]) @ (weights / weights.sum())
    shapes = 1 / (expit([-mean, mean]) * std**2)
    # Newton's method (Minka, 2000). The Hessian is diagonal plus a constant, so Sherman-Morrison inverts it.
    for _ in range(200):
        gradient = mean_logs - digamma(shapes) + digamma(shapes.sum(axis=0))
        diagonal = polygamma(1, shapes)
        constant = polygamma(1, shapes.sum(axis=0))
        step = (
            gradient + (gradient / diagonal).sum(axis=0) / (1 / constant - (1 / diagonal).sum(axis=0))
        ) / diagonal
        shapes = np.clip(shapes + step, shapes / 2, shapes * 4)
        if abs(step / shapes).max() < 1e-5:
            return shapes[0] / shapes.sum(axis=0), shapes.sum(axis=0)
    raise ArithmeticError("The fit of the Beta distributions did not converge.")


def discover(*, samples: int = 2_000, generations: int = 12, seed: int = 0) -> Experiment:
    """Search for the Beta distribution's sample size n by symbolic regression.

    The inputs are its mean p, q = 1 - p, and the variance V of the rating difference in log-odds.

    Args:
        samples: The size of the training set, and of the test set.
        generations: The number of generations of genetic programming.
        seed: The random seed.

    Returns:
        The published formula and the best ones found, each with its length and test error.

    Raises:
        UserError: gplearn is not installed, or a size or the seed is out of range.
    """
    try:
        from gplearn import fitness, functions, genetic
    except ImportError:
        raise UserError("discover needs gplearn: pip install 'sports-predictor[discover]'.") from None
    check_sizes(seed, samples=(50, samples, 100_000), generations=(1, generations, 200))
    rng = np.random.default_rng(seed)
    mean = rng.normal(0, 3, 2 * samples)
    std = rng.uniform(0.05, 4.05, 2 * samples)
    p, sample_size = fit_beta_distributions(mean, std)
    features = np.column_stack([p, 1 - p, std**2, np.ones(len(p))])
    # gplearn's protected division returns 1 for a divisor below 0.001, where much of the data lies.
    divide = functions.make_function(function=_divide, name="div", arity=2, wrap=False)
    regressor = genetic.SymbolicRegressor(
        population_size=1500,
        generations=generations,
        function_set=("add", "mul", divide),
        metric=fitness.make_fitness(function=_compute_log_error, greater_is_better=False, wrap=False),
        const_range=None,
        init_depth=(1, 4),
        parsimony_coefficient=0.005,
        feature_names=_FEATURE_NAMES,
        random_state=seed,
    )
    with np.errstate(all="ignore"):
        regressor.fit(features[:samples], sample_size[:samples])
    published = compute_sample_size(p, std**2)
    published_error = _compute_log_error(sample_size[samples:], published[samples:], None)
    rows = [("published", _PUBLISHED_FORMULA, 7, published_error)]
    programs = [program for generation in regressor._programs for program in generation or () if program]
    best_error = np.inf
    for program in sorted(programs, key=lambda program: (program.length_, program.raw_fitness_)):
        if program.raw_fitness_ < 0.98 * best_error:  # A longer formula must cut the training error by 2%.
            test_error = _compute_log_error(sample_size[samples:], program.execute(features[samples:]), None)
            rows.append(("found", _format_program(list(program.program)), program.length_, test_error))
        best_error = min(best_error, program.raw_fitness_)
    details = pd.DataFrame({"p": p, "deviation": std, "size": sample_size, "ratio": published / sample_size})
    is_inaccurate = abs(np.log(details["ratio"])) > _LOG_TOLERANCE
    notes = [
        f"Simulated: {samples:,} rating differences to train on,"
        " and as many again for the error, the mean of |log(formula / n)|.",
        f"The published formula is over {_LOG_TOLERANCE:.0%} off for"
        f" {is_inaccurate[std < 0.5].mean():.0%} of differences with a standard deviation"
        f" below 0.5, and for {is_inaccurate[std > 2].mean():.0%} of those above 2.",
    ]
    table = pd.DataFrame(rows, columns=["source", "formula", "length", "error"])
    return Experiment(table, details, notes, partial(_plot_ratios, details))


def _divide(numerator: FloatArray, denominator: FloatArray) -> FloatArray:
    return numerator / np.maximum(abs(denominator), 1e-30)


def _compute_log_error(target: FloatArray, prediction: FloatArray, weights: FloatArray | None) -> float:
    """Return the mean absolute log ratio. gplearn requires the parameter `weights`, which is unused."""
    ratio = np.clip(np.nan_to_num(prediction), 1e-30, 1e30) / np.maximum(target, 1e-30)
    return float(np.mean(abs(np.log(ratio))))


def _format_program(nodes: list[Any], is_root: bool = True) -> str:
    """Consume gplearn's prefix list of `nodes`, and return it in infix notation."""
    node = nodes.pop(0)
    if isinstance(node, int):
        return _FEATURE_NAMES[node]
    text = f"{_format_program(nodes, False)} {_OPERATORS[node.name]} {_format_program(nodes, False)}"
    return text if is_root else f"({text})"


def _plot_ratios(details: pd.DataFrame) -> "Figure":
    from backtests.plots.canvas import TEXT_COLOR, create_axes

    figure, axes = create_axes(
        f"Where n = {_PUBLISHED_FORMULA} breaks down (simulated)",
        "The Beta's mean, p",
        "Formula / fitted size",
    )
    points = axes.scatter(
        details["p"], details["ratio"], c=details["deviation"], s=5, linewidths=0, cmap="viridis"
    )
    axes.axhline(1, color=TEXT_COLOR, linewidth=0.8)
    figure.colorbar(points, label="Standard deviation of the rating difference")
    return figure
