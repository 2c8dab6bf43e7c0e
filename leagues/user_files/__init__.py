"""Reading of a user's table, whatever its headers and row layout."""
