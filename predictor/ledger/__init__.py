"""The ledger: an append-only SQLite record of forecasts, odds and bets, written before each match."""
