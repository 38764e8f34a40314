import re

import numpy as np
import pyarrow as pa
import pytest
import yaml

from factsum_ray.commands.export import export_run
from factsum_ray.errors import FactsumError
from factsum_ray.seq2seq.prompts import add_prompts
from factsum_ray.seq2seq.vocabulary import Vocabulary
from factsum_ray.store.location import Location
from factsum_ray.store.runs import Run
from factsum_ray.writers.trained import TrainedWriter

SENTENCES = ["The bridge opened in May.", "City records show that it cost 4 million dollars."]
CARD_ROW = {
    "verdict": "False", "speaker": "Jane Doe", "claim": "The new bridge cost nothing.", "report": " ".join(SENTENCES),
    "justification": "", "language": "en", "sentences": SENTENCES, "lof": [1.0, 1.0], "kept": [True, True],
    "score": [1.0, 1.0],
}  # fmt: skip


@pytest.mark.parametrize("settings", [[], ["decode.beams=1", "prompt.speaker=false", "decode.no_repeat_tokens=0"]])
def test_the_cards_code_writes_our_best_beam(finished, tmp_path, monkeypatch, settings):
    run = Run.open(finished)
    recipe = run.recipe.override(["decode.precision=fp32", *settings])
    export_run(Run(run.out, run.manifest | {"recipe": recipe.model_dump(mode="json")}), tmp_path)
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python(.*?)```", (tmp_path / "README.md").read_text(), re.DOTALL)[1], theirs := {})

    vocabulary = Vocabulary.load(run.step("tokenizer", "tokenizer.json"))
    prompted = add_prompts(pa.Table.from_pylist([CARD_ROW]), vocabulary, recipe.prompt)
    assert np.array_equal(theirs["inputs"].input_ids[0], prompted["source_ids"][0].as_py())
    assert " ".join(theirs["summary"].split()) == TrainedWriter(recipe, run).candidates(prompted)[0][0]
    assert theirs["model"].generate(**theirs["inputs"]).shape[1] > 21


def test_the_card_has_the_counts_and_scores_and_no_private_place(finished, storage, tiny_recipe):
    run, folder = Run.open(f"{storage}/out"), Location.of(f"{storage}/exported")
    result = export_run(run.out.uri, folder.uri)
    assert result["files"] == [file.name for file in folder.files()]
    for file in folder.files():
        assert not re.search(f"{storage}|{tiny_recipe.parent}".encode(), file.read_bytes()), file
    card = (folder / "README.md").read_bytes().decode()
    assert yaml.safe_load(card.split("---")[1])["language"] == ["en"]
    assert f"| train | {run.manifest['counts']['splits']['train']} |" in card
    assert f"| **this model** | {run.metrics['test']['scores']['rouge']['model']['rouge1']['f']:.1f} (" in card


def test_nothing_else_is_overwritten(finished, tmp_path):
    (tmp_path / "README.md").write_text("Mine.")
    with pytest.raises(FactsumError, match=r"README\.md exists and is not this run's"):
        export_run(finished, tmp_path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["Mine."]
    (tmp_path / "README.md").rename(tmp_path / "notes.md")
    first = export_run(finished, tmp_path)
    (tmp_path / "model.safetensors").unlink()  # as if it had been interrupted
    assert export_run(finished, tmp_path) == first
    assert {file.name for file in tmp_path.iterdir()} == {"notes.md", *first["files"]}
