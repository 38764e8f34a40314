"""The one exception that users are meant to read."""


class FactsumError(Exception):
    """A fault that the user can mend. The message says what is wrong and where; commands print it alone."""
