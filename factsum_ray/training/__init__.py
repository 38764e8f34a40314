"""The training loop that the summariser and the embedder share, with its checkpoints and curves."""
