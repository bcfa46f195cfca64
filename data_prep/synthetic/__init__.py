"""Synthetic clips with known labels, animated from still portraits."""
