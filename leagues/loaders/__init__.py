"""The entry points for data: files, leagues by name, fixture lists and external forecasts."""
