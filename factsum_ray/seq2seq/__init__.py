"""Prompts, the T5 forward pass, fine-tuning and decoding."""
