"""Point-in-time access to a match table: what was known on a given day, with no look-ahead."""
