"""The arms of a comparison: a ready-made set, a YAML file of the same form, or a grid beside its controls."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from factsum_ray.config import RECIPES, Recipe, Settings, load_recipe, read_yaml, recipe_names, validate
from factsum_ray.errors import FactsumError

COMPARISONS = RECIPES / "comparisons"
NO_CUT, RANDOM_CUT = "no cut", "random cut"
MOST_RUNS = 500


class ComparisonFile(Settings):
    recipe: str
    baseline: str
    arms: dict[str, list[str]]  # each arm's overrides of the recipe


@dataclass(frozen=True)
class Arms:
    baseline: str
    recipes: dict[str, list[Recipe]]  # by arm, one for each seed


def plan_arms(name: str, settings: Sequence[str], vary: Sequence[str], seeds: Sequence[int]) -> Arms:
    """`settings` change the recipe under every arm."""
    plan = _comparison_file(name)
    if plan and vary:
        raise FactsumError(f"{name} has arms of its own: --vary goes with a recipe")
    plan = plan or _grid(name, vary)
    if plan.baseline not in plan.arms:
        raise FactsumError(f"{name}: the baseline '{plan.baseline}' is not one of its arms")
    base = load_recipe(plan.recipe, ["writer.use=always", *settings])  # an arm is compared by its own model
    seeds = list(dict.fromkeys(seeds)) or [base.seed]
    if len(plan.arms) * len(seeds) > MOST_RUNS:
        raise FactsumError(f"{len(plan.arms)} arms with {len(seeds)} seeds are more than {MOST_RUNS} runs")
    recipes = {arm: [base.override([f"seed={seed}", *changes]) for seed in seeds] for arm, changes in plan.arms.items()}
    return Arms(plan.baseline, recipes)


def _comparison_file(name: str) -> ComparisonFile | None:
    ready = {path.stem: path for path in sorted(COMPARISONS.glob("*.yaml"))}
    path = ready.get(name) or Path(name).expanduser()
    if name in recipe_names():
        return None
    if not path.is_file():
        raise FactsumError(
            f"no comparison or recipe '{name}': name a YAML file or one of {', '.join([*ready, *recipe_names()])}"
        )
    values = read_yaml(path)
    return validate(ComparisonFile, values) if "arms" in values else None


def _grid(recipe: str, vary: Sequence[str]) -> ComparisonFile:
    choices = []
    for entry in vary:
        key, equals, values = entry.partition("=")
        if not equals:
            raise FactsumError(f"--vary {entry}: write key=a,b, such as extract.percent=11,13")
        choices.append([f"{key}={value}" for value in values.split(",")])
    grid = {" ".join(changes) or "LOF cut": list(changes) for changes in product(*choices)}
    controls = {NO_CUT: ["extract.percent=0"], RANDOM_CUT: ["extract.cut=random"]}
    return ComparisonFile(recipe=recipe, baseline=NO_CUT, arms=controls | grid)
