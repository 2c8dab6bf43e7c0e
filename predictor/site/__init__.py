"""A static site of the forecasts of a week. It presents the commands' results and computes none."""
