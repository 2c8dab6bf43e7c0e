"""The base classes of all models: hyperparameters, fitted state, and the fit and predict methods."""
