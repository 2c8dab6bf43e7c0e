"""Competition rules as data: the stages of a season, and which teams qualify for each."""
