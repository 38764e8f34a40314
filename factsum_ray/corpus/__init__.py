"""The record, its readers, cleaning, sentences and what differs by language."""
