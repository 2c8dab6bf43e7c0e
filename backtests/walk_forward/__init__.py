"""Walk-forward evaluation: stepping a model through time, with the future hidden."""
