"""Offline work on data: building records from labelled footage, and making synthetic clips."""
