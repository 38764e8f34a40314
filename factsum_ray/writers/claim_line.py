"""The sentence that opens a draft and says who claimed what."""

from collections.abc import Mapping
from typing import Any


def claim_line(row: Mapping[str, Any]) -> str:
    """The claim, attributed to its speaker; empty for a record with no claim."""
    claim = row["claim"].strip().removeprefix("Says ")
    if not claim:
        return ""
    line = f"{row['speaker'] or 'Someone'} said: {claim}"
    return line if line.rstrip('"”“').endswith((".", "!", "?")) else f"{line}."
