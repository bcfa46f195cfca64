"""Independent PyTorch versions of the models: the baselines for both timing and parity."""
