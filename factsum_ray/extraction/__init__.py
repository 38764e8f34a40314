"""Sentence vectors, Local Outlier Factor, the cut and the ranker."""
