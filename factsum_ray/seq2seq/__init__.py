"""Prompts, the T5 forward pass, the training loop and decoding."""
