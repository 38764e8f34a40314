"""How far and how gently to crawl."""

from datetime import date
from typing import Annotated, Any

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from factsum_ray.config import Settings, validate


class CrawlOptions(Settings):
    since: date = date.min
    limit: PositiveInt | None = None  # pages or statements that one call takes from a source
    window: NonNegativeInt | None = None  # None leaves it to the source
    allow: tuple[str, ...] = ()
    delay: NonNegativeFloat = 1.0
    timeout: PositiveFloat = 30.0
    contact: Annotated[str, Field(pattern=r"^[ -~]*$")] = ""

    @classmethod
    def of(cls, given: dict[str, Any]) -> "CrawlOptions":
        return validate(cls, {name: value for name, value in given.items() if value is not None})

    def is_recent(self, day: str) -> bool:
        """Returns whether the day is on or after `since`. An unknown day counts as recent."""
        return not day or day >= self.since.isoformat()
