"""Entity resolution: which names are one team, and which rows are one match."""
