"""Online rating systems for matches between two teams. Each defines a forecast step and an update step."""
