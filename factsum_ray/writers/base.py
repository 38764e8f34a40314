"""What a writer is."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from factsum_ray.config import Recipe
from factsum_ray.store.runs import Run


class Writer:
    """Takes reports as text and gives candidate summaries. This one gives none, which leaves the extractive draft."""

    version = 1  # raise it whenever the same settings give other candidates
    settings: Sequence[str] = ()  # the keys or sections of the recipe that it reads
    is_trained = False  # whether a run fine-tunes `train.model` for it
    has_model = False  # whether it loads a large model, and so wants a GPU

    def __init__(self, recipe: Recipe, run: Run) -> None:
        """Called once in each worker: load models here. `run` is blank where there is none."""
        self.recipe = recipe

    def candidates(self, reports: pa.Table) -> list[list[str]]:
        """Any number of texts for each row. A row is a record with its `sentences`, and their `kept` and `score`."""
        return [[] for _ in range(len(reports))]

    def notes(self) -> dict[str, Any]:
        """What `run.json` records under `decoding`."""
        return {}
