"""Fair odds for every market, from one score distribution."""
