"""Timings beside PyTorch, and studies on real faces. Not installed; run from a checkout."""
