"""The public names of `predictor`, which imports them on first use."""

from leagues.distributions.score_distribution import ScoreDistribution
from predictor.competitions.evaluation import judge_outlooks
from predictor.competitions.history import chances_by_week
from predictor.competitions.projection import simulate
from predictor.forecasting.explanation import Explanation, explain
from predictor.forecasting.overrides import with_news
from predictor.forecasting.predictions import predict
from predictor.ledger.database import Ledger
from predictor.matchmaking import pair_queue, split_teams
from predictor.models import *  # noqa: F403
from predictor.models import contests
from predictor.models.base.model import Model
from predictor.models.base.saving import SavedModelError
from predictor.models.base.settings import SettingError
from predictor.models.ensembles.classifier import Classifier
from predictor.models.loading import load
from predictor.models.registry import get_registered_models, make_model
from predictor.pricing.conversion import convert
from predictor.pricing.markets import markets, markets_from_rates, profit
from predictor.pricing.scores import scores_from_rates
from predictor.site.publishing import publish

__all__ = [
    "Classifier",
    "Explanation",
    "Ledger",
    "Model",
    "SavedModelError",
    "ScoreDistribution",
    "SettingError",
    "chances_by_week",
    "contests",
    "convert",
    "explain",
    "judge_outlooks",
    "load",
    "make_model",
    "markets",
    "markets_from_rates",
    "pair_queue",
    "predict",
    "profit",
    "publish",
    "scores_from_rates",
    "simulate",
    "split_teams",
    "with_news",
]
__all__ += [
    model.__name__ for model in (get_registered_models(contests=True) | get_registered_models()).values()
]
