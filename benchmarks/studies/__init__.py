"""Studies of accuracy on real faces."""
