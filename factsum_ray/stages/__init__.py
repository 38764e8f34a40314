"""The stages that turn a report into a scored summary."""
