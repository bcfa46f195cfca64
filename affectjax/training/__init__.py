"""One training loop for every task, and the protocols around it."""
