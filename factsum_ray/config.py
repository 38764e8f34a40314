"""Typed settings. A recipe is a YAML file of them, and `key=value` overrides change single ones."""

import os
from collections.abc import Iterable
from difflib import get_close_matches
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import yaml
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    field_validator,
)

from factsum_ray.errors import FactsumError

RECIPES = Path(__file__).parent / "recipes"

Metric = Literal["rouge-reasons", "rouge", "rouge-thesis", "rouge-raw", "rouge-raw-published"]
Precision = Literal["auto", "bf16", "fp32"]
Operations = Literal["auto", "fused", "plain"]  # auto takes the fused GPU kernels if they pass their check
KERNEL_FAULT = "FACTSUM_KERNEL_FAULT"  # a variable by which the engine tells workers that a node failed that check
Split = Literal["validation", "test", "oodtest", "unlabelled"]
Share = Annotated[float, Field(ge=0, le=1)]


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


Kind = TypeVar("Kind", bound=Settings)


class DataSettings(Settings):
    language: str | None = None  # None accepts every known language
    columns: dict[str, str] = {}  # record field -> the input's name for it
    target: Literal["justification", "headline", "abstract"] = "justification"
    cleaning: Literal["ratings", "thesis"] = "ratings"
    train_fraction: Annotated[float, Field(gt=0, le=1)] = 1.0


class TuneSettings(Settings):
    epochs: PositiveInt = 5
    batch_size: PositiveInt = 40
    learning_rate: PositiveFloat = 2e-5


class ExtractSettings(Settings):
    vectors: Literal["tfidf", "doc2vec", "sbert", "sbert-tuned", "static"] = "sbert"
    model: str = "sentence-transformers/all-MiniLM-L6-v2"
    precision: Precision = "auto"
    neighbours: PositiveInt = 4
    percent: Annotated[float, Field(ge=0, lt=100)] = 13.0
    cut: Literal["lof", "random"] = "lof"
    threshold_from: Literal["train", "corpus"] = "train"
    tune: TuneSettings = TuneSettings()

    @field_validator("model")
    @classmethod
    def _full_name(cls, model: str) -> str:
        """As in sentence-transformers, a bare name is one of its own models."""
        return model if "/" in model or os.path.isdir(model) else f"sentence-transformers/{model}"  # noqa: PTH112


class PromptSettings(Settings):
    claim: bool = True
    speaker: bool = True
    verdict: bool = True
    source_tokens: Annotated[int, Field(ge=32, le=16384)] = 1200
    target_tokens: Annotated[int, Field(ge=4, le=1024)] = 200
    overflow: Literal["ranker", "lof", "truncate"] = "ranker"
    target: Literal["reasons", "whole"] = "reasons"  # reasons: without the sentences that restate the claim


class TrainSettings(Settings):
    model: str = "google-t5/t5-base"
    rows: PositiveInt | None = None  # train on at most this many, drawn at random
    epochs: PositiveInt = 3
    batch_size: PositiveInt = 24  # rows a step, over all workers
    optimizer: Literal["adamw", "adafactor"] = "adamw"
    learning_rate: PositiveFloat = 5e-4
    schedule: Literal["linear", "constant"] = "linear"
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.1
    precision: Precision = "auto"
    operations: Operations = "auto"
    workers: PositiveInt | None = None  # None takes every GPU, or one CPU worker
    accelerators: tuple[Annotated[str, Field(min_length=1)], ...] = ()  # empty prefers A100s and A40s to other GPUs
    token_budget: PositiveInt | None = None  # tokens in one forward pass; None sizes it from the device
    checkpoint_minutes: Annotated[float, Field(ge=0)] = 10.0


class WriterSettings(Settings):
    kind: str = "trained"  # a name in writers/registry.py
    use: Literal["if-better", "always"] = "if-better"  # when a trained model's text replaces the extractive draft


class DecodeSettings(Settings):
    method: Literal["consensus", "beam"] = "consensus"
    beams: Annotated[int, Field(ge=1, le=16)] = 2
    samples: Annotated[int, Field(ge=1, le=64)] = 8
    temperature: Annotated[float, Field(gt=0, le=2)] = 0.6
    repetition_penalty: Annotated[float, Field(ge=1)] = 2.5
    no_repeat_tokens: NonNegativeInt = 12  # no run of this many tokens is written twice; 0 allows any
    min_length: Share = 0.7  # as a share of the median training target
    verdict: bool = True  # False withholds the verdict from the model and the guard
    guard: bool = True
    splits: Annotated[tuple[Split, ...], Field(min_length=1)] = ("test", "oodtest", "unlabelled")
    precision: Precision = "auto"
    operations: Operations = "auto"


class DraftSettings(Settings):
    words: PositiveInt | None = None  # about how long the reasons are; None follows the language and the run's texts
    sentences: PositiveInt = 4  # the most that the reasons have


class CheckSettings(Settings):
    model: str | None = "cross-encoder/nli-deberta-v3-xsmall"  # judges entailment; None leaves it to the word guard
    threshold: Share = 0.5  # a sentence with less support is unsupported
    keep: Share = 0.98  # a sentence that a model wrote needs this much to stay: its evidence can replace it


class ScoreSettings(Settings):
    metrics: tuple[Metric, ...] = ()  # empty follows the language
    resamples: PositiveInt = 1000


class Recipe(Settings):
    name: str = "default"
    seed: NonNegativeInt = 0
    data: DataSettings = DataSettings()
    extract: ExtractSettings = ExtractSettings()
    prompt: PromptSettings = PromptSettings()
    train: TrainSettings = TrainSettings()
    writer: WriterSettings = WriterSettings()
    decode: DecodeSettings = DecodeSettings()
    draft: DraftSettings = DraftSettings()
    check: CheckSettings = CheckSettings()
    score: ScoreSettings = ScoreSettings()

    def value(self, key: str) -> Any:
        """A setting or a section by its dotted name, as JSON would hold it."""
        return reduce(getitem, key.split("."), self.model_dump(mode="json"))

    def override(self, overrides: Iterable[str], only: tuple[str, ...] = ("",)) -> "Recipe":
        """A copy with `key=value` changes, such as `train.epochs=1`. A key must start with one of `only`."""
        values = self.model_dump(mode="json")
        for override in overrides:
            key, equals, text = override.partition("=")
            if not equals:
                raise FactsumError(f"'{override}' is not a setting: write key=value, such as train.epochs=1")
            if not key.startswith(only):
                usable = ", ".join(f"{start}*" if start.endswith(".") else start for start in only)
                raise FactsumError(f"the setting '{key}' does not apply here; those that do are {usable}")
            *sections, last = key.split(".")
            section = values
            for name in sections:
                section = section.setdefault(name, {})
                if not isinstance(section, dict):
                    raise FactsumError(f"unknown setting '{key}': '{name}' holds a value, not more settings")
            # Pydantic converts plain text by the field's type; YAML would turn a column named "no" into False.
            section[last] = _parse_yaml(text, override) if text.startswith(("[", "{")) or text == "null" else text
        return validate(Recipe, values)


def recipe_names() -> list[str]:
    return sorted(path.stem for path in RECIPES.glob("*.yaml"))


def load_recipe(name: str, overrides: Iterable[str] = ()) -> Recipe:
    """The bundled recipe of this name, or the YAML file at this path."""
    path = RECIPES / f"{name}.yaml" if name in recipe_names() else Path(name).expanduser()
    if not path.is_file():
        raise FactsumError(f"no recipe '{name}': name a YAML file or one of {', '.join(recipe_names())}")
    return validate(Recipe, {"name": path.stem} | read_yaml(path)).override(overrides)


def read_yaml(path: Path) -> dict[str, Any]:
    values = _parse_yaml(path.read_bytes(), str(path)) or {}
    if not isinstance(values, dict):
        raise FactsumError(f"{path}: expected a mapping of settings")
    return values


def flatten(values: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested settings under their dotted names."""
    flat: dict[str, Any] = {}
    for key, value in values.items():
        flat |= flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
    return flat


def _parse_yaml(text: str | bytes, source: str) -> Any:
    try:
        return yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise FactsumError(f"{source}: {error}") from None


def validate(kind: type[Kind], values: dict[str, Any]) -> Kind:
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        raise FactsumError("; ".join(map(_explain, error.errors()))) from None


def _explain(problem: Any) -> str:
    key = ".".join(map(str, problem["loc"]))
    if problem["type"] != "extra_forbidden":
        return f"bad setting {key}={problem['input']}: {problem['msg']}"
    close = get_close_matches(key, flatten(Recipe().model_dump()), n=1)
    return f"unknown setting '{key}'" + (f" (did you mean '{close[0]}'?)" if close else "")
