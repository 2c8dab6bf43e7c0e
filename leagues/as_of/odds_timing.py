"""The days on which pre-closing ("early") odds were observed, as day numbers."""

import numpy as np
import pandas as pd

from leagues.arrays import BoolArray, FloatArray, IntArray
from leagues.as_of.day_numbers import to_day_numbers


def get_collection_days(dates: pd.Series) -> IntArray:
    """Return the last Tuesday or Friday on or before each of `dates`, when pre-closing odds are collected."""
    days = to_day_numbers(dates)
    days_since_tuesday = (days + 2) % 7
    return days - np.where(days_since_tuesday < 3, days_since_tuesday, days_since_tuesday - 3)


def get_price_days(matches: pd.DataFrame) -> FloatArray:
    """Return the UTC day of each match's `priced_at` timestamp, or NaN where it has none."""
    if "priced_at" not in matches:
        return np.full(len(matches), np.nan)
    timestamps = pd.to_datetime(matches["priced_at"], utc=True, errors="coerce", format="mixed")
    return (timestamps - pd.Timestamp(0, tz="UTC")).dt.days.to_numpy(dtype=float)


def is_priced_before_collection(matches: pd.DataFrame) -> BoolArray:
    """Return a mask of the `matches` whose pre-closing odds were observed before their collection day.

    A forecast as of the collection day has information that such odds lack, so its edge would be spurious.
    """
    return get_price_days(matches) < get_collection_days(matches["date"])
