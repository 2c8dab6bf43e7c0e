"""Models of contests with many entrants. Each class in `__all__` is registered under its name."""

from predictor.models.contests.elo import BaseRate, Elo
from predictor.models.contests.elo_mmr import EloMMR
from predictor.models.contests.kalman import Kalman
from predictor.models.contests.through_time import TrueSkillThroughTime
from predictor.models.contests.trueskill import TrueSkill, TrueSkill2

__all__ = ["BaseRate", "Elo", "EloMMR", "Kalman", "TrueSkill", "TrueSkill2", "TrueSkillThroughTime"]
