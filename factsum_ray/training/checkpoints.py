"""A training's last checkpoint, on disk or S3. Each is written whole before the one before it is deleted."""

import tempfile
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import torch

from factsum_ray.store.location import Location

STATE = "state.pt"


def save_checkpoint(state: dict[str, Any], folder: Location) -> None:
    newest = folder / f"step-{state['log']['steps']:09}"
    with tempfile.TemporaryDirectory() as scratch:
        torch.save(state, Path(scratch, STATE))
        Location.of(scratch).copy_to(newest)
    for other in folder.children():
        if other != newest:
            other.delete()


def load_checkpoint(folder: Location) -> dict[str, Any] | None:
    """The newest state that loads, if any. It is read as tensors and plain values, so it cannot run code."""
    for file in reversed([file for file in folder.files() if file.name == STATE]):
        with tempfile.TemporaryDirectory() as scratch:
            file.copy_to(Location.of(scratch) / STATE)
            try:
                return dict(torch.load(Path(scratch, STATE), map_location="cpu", weights_only=True))
            except (RuntimeError, EOFError, UnpicklingError, OSError):
                continue
    return None
