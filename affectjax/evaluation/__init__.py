"""Scores, their intervals, and the splits of people that they rest on."""
