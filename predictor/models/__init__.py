"""The models. Each is registered by its name in `__all__`, here or in `contests`."""

from predictor.models import contests
from predictor.models.contests import EloMMR, TrueSkill2
from predictor.models.ensembles.ensemble import Ensemble
from predictor.models.goals.model import DixonColes
from predictor.models.kalman.model import Kalman
from predictor.models.lineup.model import Lineup
from predictor.models.ratings.base_rate import BaseRate
from predictor.models.ratings.beta_elo import BetaElo
from predictor.models.ratings.elo import Elo
from predictor.models.ratings.glicko import Glicko, Glicko2
from predictor.models.ratings.harkness import Harkness
from predictor.models.ratings.pi import Pi
from predictor.models.ratings.through_time import TrueSkillThroughTime
from predictor.models.ratings.trueskill import TrueSkill
from predictor.models.registry import register

__all__ = [
    "BaseRate",
    "BetaElo",
    "DixonColes",
    "Elo",
    "EloMMR",
    "Ensemble",
    "Glicko",
    "Glicko2",
    "Harkness",
    "Kalman",
    "Lineup",
    "Pi",
    "TrueSkill",
    "TrueSkill2",
    "TrueSkillThroughTime",
]

register(*(globals()[name] for name in __all__))
register(*(getattr(contests, name) for name in contests.__all__))
