"""The verbs that one process handles faster than a cluster."""
