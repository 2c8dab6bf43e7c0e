"""The `lineup` model: its settings, its inputs and its ratings."""

import os

import numpy as np
import pandas as pd

from backtests.walk_forward.stepping import Bounds
from leagues.arrays import FloatArray
from leagues.schema.columns import SIDES
from leagues.sports import GENERIC, SPORTS, Sport
from predictor.models.base.encoded import CodedModel
from predictor.models.base.settings import FrozenMapping, declare_number, declare_setting
from predictor.models.base.state import ModelState, check_codes, check_records, resize_records
from predictor.models.kernels.encoding import EncodedMatches, get_optional_column, to_readonly_array
from predictor.models.kernels.match_loop import LoopArguments
from predictor.models.kernels.steps import KernelOutput
from predictor.models.lineup.loop import LineupInputs, LineupLeague, LineupTeam, Player, run_lineups
from predictor.models.lineup.players import PlayerRatings, encode_lines, get_player_key, parse_player_ratings

_DEFAULTS_FITTED_UNTIL = pd.Timestamp("2021-07-20")
"""The defaults were chosen on the NBA's 2020-21 season, the first for which box scores were available."""


class Lineup(CodedModel):
    """A basketball team as the sum of its players' offence and defence, weighted by expected minutes."""

    name = "lineup"
    learns_from = ("results", "stats")
    _has_presets = False
    _team_record = LineupTeam
    _league_record = LineupLeague
    _removed_settings = ("centred",)

    player_ratings: str | os.PathLike[str] | PlayerRatings | None = declare_setting(
        FrozenMapping(), "A file of players' ratings, each used in the next season", parse_player_ratings
    )
    supplied_weight: float | None = declare_number(
        0.5, "Weight of `player_ratings` against the learned ratings", 0, 1
    )
    supplied_scale: float | None = declare_number(0.8, "Shrinkage factor applied to `player_ratings`", 0, 10)
    deviation: float | None = declare_number(
        0.85, "Prior standard deviation of a new player's offence, and of his defence", 1e-3, 100, (0.5, 4)
    )
    newcomer: float | None = declare_number(
        -3, "Prior mean of a new player's offence plus defence", -100, 100, (-5, 0)
    )
    drift: float | None = declare_number(0.03, "Process noise (std) per day", 0, 10, (0.005, 0.2))
    reversion: float | None = declare_number(
        0.15, "Fraction by which a rating reverts to 0 between seasons", 0, 1
    )
    luck: float | None = declare_number(13, "Residual standard deviation of the margin", 0.1, 1e3)
    sharpness: float | None = declare_number(
        1.1, "Calibration slope: multiplies the expected margin in a forecast", 0, 10, (0.7, 1.3)
    )
    home_advantage: float | None = declare_number(2, "Initial home advantage, in points", -100, 100)
    home_learning: float | None = declare_number(0.001, "Gain of the home advantage on an innovation", 0, 1)
    back_to_back: float | None = declare_number(
        1.5, "Points lost by playing on consecutive days", -100, 100, (0, 4)
    )
    score_weight: float | None = declare_number(
        0.7, "Weight of the team's margin in its players' updates", 0, 10, (0, 2)
    )
    box_noise: float | None = declare_number(
        5.5, "Observation noise (std) of a full game's box score", 0.1, 1e6, (4, 25)
    )
    box_offence: float | None = declare_number(
        0.6, "Weight of points and assists above the mean", 0, 10, (0, 1)
    )
    box_defence: float | None = declare_number(
        0.19, "Weight of rebounds, steals and blocks above the mean", 0, 10, (0, 1)
    )
    defence_trust: float | None = declare_number(
        0.6, "Gain of defence on a box score, relative to offence", 0, 1, (0, 1)
    )
    on_off: float | None = declare_number(
        0.15, "Weight of plus-minus relative to the team's margin", 0, 10, (0, 0.5)
    )
    minutes_value: float | None = declare_number(
        1.4, "Offence implied by playing 48 minutes instead of 24", -100, 100, (0, 5)
    )
    minutes_learning: float | None = declare_number(
        0.13, "Weight of one game in a player's moving average of minutes", 0, 1, (0.05, 0.5)
    )
    comeback: float | None = declare_number(
        0.45, "Probability of playing after one missed game", 0, 1, (0.1, 0.9)
    )
    comeback_fade: float | None = declare_number(
        0.65, "Multiplies `comeback` for each further missed game", 0, 1, (0.4, 1)
    )
    rotation: float | None = declare_number(
        0.3, "Exponent that concentrates the expected minutes on the leading players", 0, 10, (0, 1)
    )
    playoff_rotation: float | None = declare_number(0.5, "Addition to `rotation` in playoffs", 0, 10)
    team_learning: float | None = declare_number(
        0.016, "Gain of the team effect, which no player explains, on an innovation", 0, 1, (0, 0.06)
    )
    team_fade: float | None = declare_number(
        0.004, "Fraction of the team effect that decays per game", 0, 1, (0, 0.06)
    )
    team_kept: float | None = declare_number(
        0.5, "Fraction of the team effect that carries over to a new season", 0, 1
    )

    @classmethod
    def _supports_sport(cls, sport: Sport) -> bool:
        return not sport.is_known or sport.player_minutes

    @classmethod
    def suits(cls, matches: pd.DataFrame) -> bool:
        return "home_box" in matches

    def fitted_until(self, matches: pd.DataFrame) -> pd.Timestamp | None:
        preset_end = super().fitted_until(matches)
        # The sport is looked up by league, because the games may have been read as generic.
        is_basketball = len(matches) and SPORTS.get(matches["league"].iat[0], GENERIC).player_minutes
        return _DEFAULTS_FITTED_UNTIL if preset_end is None and is_basketball else preset_end

    def players(self) -> pd.DataFrame:
        """Rank the players who have played.

        Returns:
            From best to worst: `player`, `team`, `rating`, `offence` and `defence` (points per 48 minutes),
            `minutes` (a moving average) and `games`.
        """
        state = self.memory
        if state is None:
            return pd.DataFrame(columns=["player", "team", "rating"])
        players = state.arrays["players"]
        table = pd.DataFrame(
            {
                "player": state.encoders["players"].names.to_pylist(),
                "team": pd.array(state.encoders["teams"].names, dtype="str").take(players["team"]),
                "rating": players["offence"] + players["defence"],
                **{name: players[name] for name in ("offence", "defence", "minutes", "games")},
            }
        )
        return table[table["games"] > 0].sort_values("rating", ascending=False, ignore_index=True)

    def _find_used_inputs(self, played: pd.DataFrame) -> set[str]:
        box_scores = played.filter([f"{side}_box" for side in SIDES])
        return {"results", "stats"} if box_scores.count().any() else {"results"}

    def _build_kernel_inputs(
        self, state: ModelState, matches: pd.DataFrame, encoded: EncodedMatches
    ) -> LineupInputs:
        encoder = state.get_encoder("players")
        home_box, away_box, home_lineup, away_lineup = (
            encode_lines(matches, side, kind, encoder) for kind in ("box", "lineup") for side in SIDES
        )
        ratings = state.settings["player_ratings"]
        seasons = (
            range(encoded.season.min(), encoded.season.max() + 1) if ratings and len(matches) else range(0)
        )
        priors = np.full((len(seasons), len(encoder), 2), np.nan)
        player_indices = {get_player_key(name): index for index, name in enumerate(encoder.names.to_pylist())}
        for season_index, season in enumerate(seasons):  # A file's season 2021 ends before our 2021 begins.
            for name, rating in ratings.get(season, {}).items():
                if get_player_key(name) in player_indices:
                    priors[season_index, player_indices[get_player_key(name)]] = rating
        is_home_tired, is_away_tired = (get_optional_column(matches, f"{side}_rest") <= 1 for side in SIDES)
        return LineupInputs(
            players=Player.create_array(0),  # Each run supplies its own state's records.
            box_scores=(home_box, away_box),
            lineups=(home_lineup, away_lineup),
            totals=to_readonly_array(encoded.home_score + encoded.away_score),
            rest_advantage=to_readonly_array(is_away_tired.astype(float) - is_home_tired),
            priors=to_readonly_array(priors),
            first_season=seasons.start,
        )

    def _run_kernel(
        self,
        state: ModelState,
        encoded: EncodedMatches,
        inputs: LineupInputs,
        bounds: Bounds,
        output: KernelOutput,
    ) -> None:
        resize_records(state, "players", Player)
        players, teams, leagues = (state.arrays[name] for name in ("players", "teams", "leagues"))
        params = self._build_parameter_record(state)
        run_lineups(
            LoopArguments(encoded, inputs._replace(players=players), bounds, teams, leagues, params, output)
        )

    def _compute_rating_columns(self, state: ModelState) -> dict[str, FloatArray]:
        """Return the ratings relative to the mean team."""
        teams = state.arrays["teams"]
        return {name: teams[name] - teams[name].mean() for name in ("rating", "offence", "defence")}

    def _build_history_table(self, matches: pd.DataFrame, posteriors: FloatArray) -> pd.DataFrame:
        """Return the history relative to each day's mean team."""
        history = super()._build_history_table(matches, posteriors)
        latest = history.groupby(["date", "team"])["rating"].last().unstack().ffill()
        return history.assign(rating=history["rating"] - history["date"].map(latest.mean(axis=1)))

    def _validate_state(self, state: ModelState) -> None:
        super()._validate_state(state)
        players = check_records(state, "players", Player, len(state.get_encoder("players")))
        check_codes(players["team"], len(state.arrays["teams"]))
        check_codes(state.arrays["teams"]["roster"], len(players) + 1)
