"""The schemas of the match table and the contest table: their columns, and when each becomes known."""
