"""Runs work in this process or on Ray. Only this package imports Ray."""
