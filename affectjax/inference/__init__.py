"""Load a run, and measure new footage with it."""
