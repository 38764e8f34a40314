"""Metrics, baselines, intervals and faithfulness checks."""
