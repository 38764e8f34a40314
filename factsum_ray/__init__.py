"""Summarise fact-checks and news."""
