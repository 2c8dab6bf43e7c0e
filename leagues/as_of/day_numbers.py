"""Dates as integers, for vectorised arithmetic."""

import numpy as np
import pandas as pd

from leagues.arrays import IntArray


def to_day_numbers(dates: pd.Series) -> IntArray:
    """Return `dates` as days since 1970-01-01."""
    stamps = dates.to_numpy()
    ticks_per_day = np.timedelta64(1, "D").astype(f"timedelta64[{np.datetime_data(stamps.dtype)[0]}]")
    return stamps.view(np.int64) // ticks_per_day.astype(np.int64)
