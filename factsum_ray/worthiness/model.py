"""The stored models: plain weights in one JSON file."""

from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat, TypeAdapter, ValidationError

from factsum_ray.arguments import Place
from factsum_ray.errors import FactsumError
from factsum_ray.store.location import Location

BUNDLED = Path(__file__).with_name("model.json")
IN_A_FOLDER = "model.json"


class Linear(BaseModel):
    """A linear model of log-odds: the sum of (input - centre) * weight, plus the bias."""

    centre: list[FiniteFloat]
    weights: list[FiniteFloat]
    bias: FiniteFloat

    @classmethod
    def of(cls, centre: np.ndarray, weights: np.ndarray, bias: float) -> "Linear":
        return cls(centre=list(map(rounded, centre)), weights=list(map(rounded, weights)), bias=rounded(bias))

    def contributions(self, inputs: np.ndarray) -> np.ndarray:
        if not inputs.shape[1] == len(self.centre) == len(self.weights):
            raise FactsumError("the model's weights do not fit its inputs: train it again")
        return (inputs - self.centre) * self.weights

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        return self.contributions(inputs).sum(axis=1) + self.bias


class Stored(BaseModel):
    format: Literal[1] = 1
    features: list[str]  # the first inputs of `scorer`
    scorer: Linear
    learnt_from: dict[str, int]


class Ours(Stored):
    method: Literal["ours"] = "ours"
    embedder: str
    claims: Linear  # tells checked claims from other quotations; `scorer` reads it for the neighbouring sentences


class Published(Stored):
    method: Literal["N", "W", "NW"]
    # A linear model of a mean of word vectors is a mean of one number a word, so the vectors are not needed again.
    words: dict[str, FiniteFloat]


Model = Ours | Published


def rounded(value: float) -> float:
    return float(f"{value:.6g}")


def load_model(path: Place | None) -> Model:
    file = model_file(path or BUNDLED)
    if not file.exists():
        raise FactsumError(f"{file}: no such model; `factsum checkworthy train` writes one")
    try:
        adapter: TypeAdapter[Model] = TypeAdapter(Annotated[Model, Field(discriminator="method")])
        return adapter.validate_json(file.read_bytes())
    except ValidationError as error:
        fault = error.errors()[0]
        cause = ": ".join(map(str, [*fault["loc"][1:2], fault["msg"]]))
        raise FactsumError(f"{file} is not a check-worthiness model that this version reads: {cause}") from None


def model_file(path: Place) -> Location:
    place = Location.of(path)
    return place / IN_A_FOLDER if place.is_folder() or str(path).endswith("/") else place
