"""Point-in-time forecasts of upcoming fixtures, with odds, stakes and explanations."""
