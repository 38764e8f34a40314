"""The writers that `writer.kind` can name."""

from factsum_ray.config import Recipe
from factsum_ray.errors import FactsumError
from factsum_ray.writers.base import Writer
from factsum_ray.writers.trained import TrainedWriter

WRITERS: dict[str, type[Writer]] = {
    "trained": TrainedWriter,
    "extractive": Writer,
}


def always_ships_model(recipe: Recipe) -> bool:
    """Whether a trained model's summaries are used without a trial against the extractive drafts."""
    return recipe.writer.use == "always" or not recipe.decode.guard or recipe.data.target == "headline"


def writer_class(recipe: Recipe) -> type[Writer]:
    if recipe.writer.kind not in WRITERS:
        raise FactsumError(f"no writer '{recipe.writer.kind}': writer.kind is one of {', '.join(WRITERS)}")
    return WRITERS[recipe.writer.kind]
