"""A basketball model that rates a team as the minutes-weighted sum of its players."""
