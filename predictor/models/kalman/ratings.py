"""Ratings in goals or points per match, relative to the league's average team, from a fitted state."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from leagues.arrays import BoolArray, FloatArray, IntArray
from leagues.catalog import find_league
from leagues.errors import require_choice
from leagues.sports import Scoring
from predictor.models.base.components import find_component_roots
from predictor.models.base.state import ModelState
from predictor.models.kalman import calibration, components, recalibration, statistics, storage
from predictor.models.kalman.filter import DIAGONAL_BLOCK

_EARLY_SEASON_MATCHES = 2
"""Until a team has played more matches than this, some teams of its league may not have started."""
_MIN_STARTED_FRACTION = 0.7


class RatingsTable:
    """The ratings of a fitted `state`. Unless stated otherwise, an array has one value per team.

    Ratings compare only within a pool: a connected component of the match graph. They are relative to the
    average team of `league` in its pool. By default, and in other pools, the top divisions take its role.

    Raises:
        UserError: `league` is not one of the state's leagues.
    """

    def __init__(self, state: ModelState, league: str | None = None) -> None:
        self._state = state
        self._teams = state.arrays["teams"]
        self._leagues = state.arrays["leagues"]
        self._starter_corrections = self._compute_starter_corrections()
        self._means = state.arrays["states"]["mean"] + self._starter_corrections  # One per state.
        self._pools = find_component_roots(self._teams["link"])
        self._is_reference = self._select_reference_teams(league)
        self._unit = self._compute_unit()  # Goals or points per unit of strength.
        self._start_probabilities = compute_start_probabilities(state)
        self._starter_strength = self._average_over_candidates(self._means)
        self.kernel_scale = self._unit if state.sport.scoring is Scoring.GOALS else np.ones(len(self._teams))
        """The factor from the kernel's ratings to these. Outside goal sports, those are in points already."""

    def compute_columns(self, starters: Mapping[str, str]) -> dict[str, FloatArray]:
        """Return the columns of `ratings`. `starters` names, by team, who replaces the likely starters."""
        teams = self._teams
        strength = self._get_means(components.LONG_TERM) + self._get_means(components.MEDIUM_TERM)
        strength += self._get_means(components.SHORT_TERM) + self._starter_strength
        country_states = self._leagues["country_state"][teams["league"]]
        strength += self._means[country_states] + self._means[teams["abroad_state"]]
        weights = self._state.arrays["recalibrator"]["weights"][0]
        features = recalibration.build_features(
            strength, teams["matches"], teams["recent_residual"], teams["activity"]
        )
        team_correction = teams["correction"] - self._average_over_candidates(self._starter_corrections)
        strength = strength + team_correction + weights @ np.array(features)
        rating = self._unit * (
            strength - self._average_over_reference(strength) + self._compute_shifts(starters)
        )
        variance = teams["variance"] * self.kernel_scale**2
        variance += self._compute_country_variance(country_states) * self._unit**2
        columns = {"rating": rating, "deviation": np.sqrt(variance) * (1 + weights[0])}
        if self._state.sport.is_known or self._leagues["total_count"].any():
            pace = self._compute_pace()
            columns |= {"attack": rating / 2 + pace, "defence": rating / 2 - pace}
        return columns

    def build_starter_table(self, day: int | None = None) -> pd.DataFrame:
        """Return what each starter adds to a team, relative to the average team's likely starters.

        Standard deviations are as of `day`, in days since 1970, or by default as of each one's last match.
        """
        starters = self._state.arrays["starters"]
        states = self._state.arrays["states"][starters["state"]]
        team = np.maximum(starters["last_team"] - 1, 0)
        is_candidate = self._teams["candidates"][team] == starters["state"][:, None]
        average = self._average_over_reference(self._starter_strength)
        idle_days = 0 if day is None else np.minimum(day - states["day"], components.MAX_STARTER_DRIFT_DAYS)
        variances = (
            self._get_variances(starters["state"]) + self._state.settings["starter_drift"] ** 2 * idle_days
        )
        team_names = pd.Series(self._state.encoders["teams"].names.to_pylist(), dtype="str")
        table = pd.DataFrame(
            {
                "starter": pd.array(self._state.get_encoder("starters").names, dtype="str"),
                "team": team_names.take(team).where(starters["last_team"] > 0).array,
                "rating": self._unit[team] * (self._means[starters["state"]] - average[team]),
                "deviation": self._unit[team] * np.sqrt(variances),
                "chance": (self._start_probabilities[team] * is_candidate).sum(axis=1),
                "last_played": states["day"].astype("datetime64[D]").astype("datetime64[us]"),
            }
        )
        table = table[states["use_count"] > 0]
        return table.sort_values(["rating", "starter"], ascending=[False, True], ignore_index=True)

    def center_history(self, history: pd.DataFrame, matches: pd.DataFrame) -> pd.DataFrame:
        """Return the kernel's `history` of the played `matches`, relative to each day's average team."""
        team = self._state.find_team_indices(history["team"])
        league = self._state.encoders["leagues"].copy().encode([matches["league"]])[0].repeat(2)
        rows = pd.DataFrame(
            {"team": team, "pool": self._pools[team], "date": history["date"], "league": league}
        )
        rows["rating"] = history["rating"] * self.kernel_scale[team]
        rows["season"] = matches["season"].to_numpy().repeat(2)
        is_cup_visit = (self._leagues["cup"][league] > 0) & (self._teams["cup_only"][team] == 0)
        domestic = rows.loc[~is_cup_visit, ["league", "season"]].reindex(rows.index).groupby(team).ffill()
        rows[["league", "season"]] = domestic.fillna(rows).astype(np.int64)
        reference_keys = (self._pools * len(self._leagues) + self._teams["league"])[self._is_reference]
        rows["is_reference"] = np.isin(rows["pool"] * len(self._leagues) + rows["league"], reference_keys)
        rows["is_open_league"] = self._find_open_leagues()[rows["league"]]
        rows["is_still_reference"] = self._is_reference[team]
        deviation = history["deviation"] * self.kernel_scale[team]
        return history.assign(rating=rows["rating"] - _compute_daily_average(rows), deviation=deviation)

    def _get_means(self, component: int) -> FloatArray:
        return self._means[self._teams["first_state"] + component]

    def _get_variances(self, state_indices: IntArray) -> FloatArray:
        states = self._state.arrays["states"][state_indices]
        if not self._state.arrays["covariance"].size:
            return states["variance"]
        in_block = self._state.arrays["covariance"][states["block"], states["slot"], states["slot"]]
        return np.where(states["block"] == DIAGONAL_BLOCK, states["variance"], in_block)

    def _compute_starter_corrections(self) -> FloatArray:
        """Return, for each state, what statistics add to it if it is a starter's, and otherwise 0."""
        arrays = self._state.arrays
        corrections = np.zeros(len(arrays["states"]))
        statistic_count = len(arrays.get("statistic_moments", ()))
        if statistic_count:
            starters = arrays["starters"]
            regimes = (self._teams["market_regime_countdown"][starters["last_team"] - 1] > 0).astype(int)
            weights = storage.build_statistic_weights(self._state.settings, statistic_count)[
                regimes, statistics.OF_STARTER
            ]
            corrections[starters["state"]] = (weights * arrays["averages"][starters["state"]]).sum(axis=1)
        return corrections

    def _find_open_leagues(self) -> BoolArray:
        """Return, for each league, whether a team that stops playing stays in it, as in a ladder."""
        listed = map(find_league, self._state.encoders["leagues"].names.to_pylist())
        return np.array(
            [league.national if league else not self._state.sport.is_known for league in listed], bool
        )

    def _find_active_teams(self) -> BoolArray:
        """Return a mask of the teams that are still in their league."""
        teams, leagues = self._teams, self._leagues
        league = teams["league"]
        is_current = teams["season"] >= leagues["season"][league]
        is_recent = teams["season"] >= leagues["previous_season"][league]
        recent_counts = np.maximum(np.bincount(league, is_recent, len(leagues)), 1)
        started_fraction = np.bincount(league, is_current, len(leagues)) / recent_counts
        is_early = leagues["max_season_matches"] <= _EARLY_SEASON_MATCHES
        is_early &= started_fraction < _MIN_STARTED_FRACTION
        is_member = is_current | (is_recent & is_early[league]) | self._find_open_leagues()[league]
        return is_member & (teams["matches"] > 0)

    def _select_reference_teams(self, league_name: str | None) -> BoolArray:
        """Return a mask of the teams whose mean is their pool's 0: those with the lowest sort keys."""
        league = self._teams["league"]
        sort_keys = [~self._find_active_teams(), self._teams["cup_only"], self._leagues["depth"][league]]
        if league_name is not None:
            names = self._state.encoders["leagues"].names.to_pylist()
            require_choice("league", league_name, names)
            sort_keys.insert(0, league != names.index(league_name))
        is_selected = np.ones(len(league), bool)
        for key in sort_keys:
            remaining = pd.Series(np.where(is_selected, key, np.inf))
            is_selected &= (remaining == remaining.groupby(self._pools).transform("min")).to_numpy()
        return is_selected

    def _average_over_reference(self, values: FloatArray) -> FloatArray:
        """Return the mean of `values` over the reference teams of each team's pool."""
        totals = np.bincount(self._pools, values * self._is_reference, len(values))
        return totals[self._pools] / np.bincount(self._pools, self._is_reference, len(values))[self._pools]

    def _average_over_candidates(self, state_values: FloatArray) -> FloatArray:
        """Return the expectation of `state_values` over each team's likely starters."""
        return (self._start_probabilities * state_values[self._teams["candidates"]]).sum(axis=1)

    def _compute_side_score(self) -> FloatArray:
        """Return one side's expected score in a match between average reference teams."""
        log_rates = self._means[self._leagues["first_state"] + components.LOG_SCORING_RATE][
            self._teams["league"]
        ]
        return np.exp(self._average_over_reference(log_rates + 2 * self._get_means(components.PACE)))

    def _compute_unit(self) -> FloatArray:
        sport = self._state.sport
        if sport.scoring is Scoring.GOALS:
            return self._compute_side_score()
        if sport.margin_deviation:
            return np.full(len(self._teams), float(sport.margin_deviation))
        residual_std = np.sqrt(self._leagues["residual_variance"][self._teams["league"]])
        return self._average_over_reference(np.where(residual_std > 0, residual_std, 1))

    def _compute_pace(self) -> FloatArray:
        """Return what each team adds to either side's score, relative to the mean of its own league."""
        league = self._teams["league"]
        pace = pd.Series(self._get_means(components.PACE))
        league_mean = pace.where(self._find_active_teams()).groupby(league).transform("mean").fillna(0)
        centred = (pace - league_mean).to_numpy()
        if self._state.sport.is_known:
            return centred * self._compute_side_score()
        return (
            centred
            * calibration.TOTAL_STDS_PER_LOG_RATE
            * np.sqrt(self._leagues["total_variance"][league])
            / 2
        )

    def _compute_shifts(self, starters: Mapping[str, str]) -> FloatArray:
        """Return the strength that each team gains from its entry in `starters`, over its likely starters."""
        shifts = np.zeros(len(self._teams))
        if not starters:
            return shifts
        teams = self._state.find_team_indices(pd.Series(list(starters)))
        (named,) = (
            self._state.get_encoder("starters").copy().encode([pd.Series(starters.values())], str.casefold)
        )
        known_means = self._means[self._state.arrays["starters"]["state"]]
        strengths = np.append(known_means, np.full(len(named), self._state.settings["new_starter"]))[named]
        has_played = teams < len(shifts)
        shifts[teams[has_played]] = strengths[has_played] - self._starter_strength[teams[has_played]]
        return shifts

    def _compute_country_variance(self, country_states: IntArray) -> FloatArray:
        """Return the variance of each team's country effect minus the mean over its reference teams."""
        variance = np.zeros(len(self._teams))
        is_linked = self._state.arrays["states"]["use_count"][country_states] > 0
        for pool in np.unique(self._pools[is_linked]):
            row_mask = is_linked & (self._pools == pool)
            state_indices, inverse = np.unique(country_states[row_mask], return_inverse=True)
            is_reference = self._is_reference[row_mask]
            weights = np.bincount(inverse, is_reference) / max(is_reference.sum(), 1)
            states = self._state.arrays["states"][state_indices]
            covariance = np.diag(self._get_variances(state_indices))
            if (states["block"] != DIAGONAL_BLOCK).all():
                block = self._state.arrays["covariance"][states["block"][0]]
                slots = states["slot"]
                covariance = block[np.maximum.outer(slots, slots), np.minimum.outer(slots, slots)]
            # Var(x - w'x) = diag(P) - 2 P w + w' P w
            with_mean = covariance @ weights
            variance[row_mask] = (covariance.diagonal() - 2 * with_mean + weights @ with_mean)[inverse]
        return variance.clip(0)


def compute_start_probabilities(state: ModelState) -> FloatArray:
    """Return each candidate's probability of starting, with shape (team, slot)."""
    weights = state.arrays["teams"]["start_weights"]
    totals = weights.sum(axis=1, keepdims=True)
    return weights / np.where(totals > 0, totals, 1)


def _compute_daily_average(rows: pd.DataFrame) -> pd.Series:
    """Return, for each of the `rows` of a history, the mean latest rating of its pool's reference teams.

    A rating counts until the team's next one. A team that leaves counts until its last season has ended.
    """
    next_rows = rows.groupby("team")[["date", "season"]].shift(-1)
    season_end = rows.groupby(["league", "season"])["date"].transform("max") + pd.Timedelta(days=1)
    continues = next_rows["season"] <= rows["season"] + 1
    continues |= rows["is_open_league"] | (next_rows["date"].isna() & rows["is_still_reference"])
    additions = rows[rows["is_reference"]].assign(team_count=1)
    end_dates = next_rows["date"].where(continues, season_end)
    removals = additions.assign(date=end_dates, rating=-additions["rating"], team_count=-1)
    changes = pd.concat([additions, removals, rows.assign(rating=0.0, team_count=0)])
    totals = changes.groupby(["pool", "date"])[["rating", "team_count"]].sum().groupby("pool").cumsum()
    average = (
        (totals["rating"] / totals["team_count"].where(totals["team_count"] > 0)).groupby("pool").ffill()
    )
    return average.reindex(pd.MultiIndex.from_frame(rows[["pool", "date"]])).fillna(0).set_axis(rows.index)
