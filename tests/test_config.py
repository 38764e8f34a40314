import pytest

from factsum_ray.arms import COMPARISONS, plan_arms
from factsum_ray.config import Recipe, load_recipe, recipe_names
from factsum_ray.errors import FactsumError


@pytest.mark.parametrize("name", recipe_names())
def test_bundled_recipes_load_and_survive_their_manifest(name):
    recipe = load_recipe(name)
    assert recipe.name == name
    assert Recipe.model_validate(recipe.model_dump(mode="json")) == recipe


@pytest.mark.parametrize(
    ("name", "published"),
    [
        ("politifact-thesis", ("sbert-tuned", 13, 1200, 150, 9)),
        ("demagog-thesis", ("sbert-tuned", 24, 800, 50, 12)),
        ("sumeczech-thesis", ("sbert", 16, 500, 15, 17)),
    ],
)
def test_thesis_recipes_keep_the_published_settings(name, published):
    keys = ("extract.vectors", "extract.percent", "prompt.source_tokens", "prompt.target_tokens", "train.batch_size")
    assert tuple(map(load_recipe(name).value, keys)) == published


def test_overrides_take_the_type_of_their_setting():
    overrides = ["train.epochs=1", "train.learning_rate=1e-4", "data.columns.report=no", "score.metrics=[rouge]"]
    recipe = load_recipe("politifact", [*overrides, "data.language=null", "extract.model=all-mpnet-base-v2"])
    assert (recipe.train.epochs, recipe.train.learning_rate, recipe.data.columns) == (1, 1e-4, {"report": "no"})
    assert (recipe.score.metrics, recipe.data.language) == (("rouge",), None)
    assert recipe.extract.model == "sentence-transformers/all-mpnet-base-v2"


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("train.epoch=1", "did you mean 'train.epochs'"),
        ("extract.percent=100", "extract.percent=100"),
        ("extract.percent=nan", "extract.percent=nan"),
        ("extract.vectors=glove", "'tfidf', 'doc2vec'"),
        ("seed.value=1", "holds a value"),
        ("epochs", "write key=value"),
    ],
)
def test_bad_settings_are_named(override, message):
    with pytest.raises(FactsumError, match=message):
        Recipe().override([override])


@pytest.mark.parametrize("path", sorted(COMPARISONS.glob("*.yaml")), ids=lambda path: path.stem)
def test_ready_made_comparisons_have_distinct_arms(path):
    arms = plan_arms(path.stem, ["train.epochs=1"], [], [0, 1])
    recipes = [recipe for seeds in arms.recipes.values() for recipe in seeds]
    assert len({recipe.model_dump_json() for recipe in recipes}) == 2 * len(arms.recipes) > 4
    assert {recipe.train.epochs for recipe in recipes} == {1}
    assert arms.recipes[arms.baseline][0].extract.percent == 0


def test_a_grid_has_every_combination_and_both_controls():
    arms = plan_arms("demo", [], ["extract.percent=11,13", "prompt.claim=true,false"], [])
    settings = [(own.extract.cut, own.extract.percent, own.prompt.claim) for (own,) in arms.recipes.values()]
    assert settings[:2] == [("lof", 0, True), ("random", 13, True)]
    assert settings[2:] == [("lof", percent, claim) for percent in (11, 13) for claim in (True, False)]
