"""Which of the world's languages a text is in, for text that nobody has vetted."""

_LEAST_CHARACTERS, _SAMPLE_CHARACTERS = 200, 3000


def identify_language(text: str) -> str | None:
    """An ISO 639 code, or None for a text that is too short to tell."""
    if len(text) < _LEAST_CHARACTERS:
        return None
    import py3langid  # slow to load

    return str(py3langid.classify(text[:_SAMPLE_CHARACTERS])[0])
