"""`factsum export`: a run's model as a transformers user needs it, with generation settings and a model card."""

import json
import re
import tempfile
from typing import Any

from factsum_ray.arguments import Place
from factsum_ray.corpus.verdicts import VERDICTS
from factsum_ray.errors import FactsumError, resumable
from factsum_ray.report.pages import render
from factsum_ray.seq2seq.vocabulary import Vocabulary
from factsum_ray.store.location import Location
from factsum_ray.store.runs import MODEL, TOKENIZER, Run

CARD, GENERATION = "README.md", "generation_config.json"
HUB_NAME = re.compile(r"([\w.-]+(?:/[\w.-]+)?)@[0-9a-f]{40}")  # any other model is a path or a bucket, and is private


def export_run(run: Run | Place, folder: Place) -> dict[str, Any]:
    """Writes the run's model, tokenizer and card to `folder`, and returns the folder and the names of the files.

    It refuses before it copies anything if one of those names is taken by a file with other content.
    """
    run = run if isinstance(run, Run) else Run.open(run)
    if not run.has("train"):
        raise FactsumError(f"{run.out}: this run trained no model, so there is none to export")
    model, target = run.step("train", MODEL), Location.for_results(folder)
    files = {file.name: file for file in model.files() if not file.name.startswith(".")}
    with resumable(target), tempfile.TemporaryDirectory() as scratch:
        files |= {name: Location.of(scratch) / name for name in (GENERATION, CARD)}
        files[GENERATION].write_json(_generation_config(run, model))
        files[CARD].write_bytes(_card(run).encode())
        present = {name for name in files if (target / name).exists()}
        for name in sorted(present):
            if (target / name).is_folder() or (target / name).digest() != files[name].digest():
                raise FactsumError(f"{target / name} exists and is not this run's: export to another folder")
        for name in files.keys() - present:
            files[name].copy_to(target / name)
    return {"folder": target.uri, "files": sorted(files)}


def _generation_config(run: Run, model: Location) -> dict[str, Any]:
    """The model's generation settings, changed so that `generate` writes the run's best beam."""
    decode, vocabulary = run.recipe.decode, Vocabulary.load(run.step("tokenizer", TOKENIZER))
    config = (model / GENERATION).read_json() | {
        "do_sample": False,
        "num_beams": decode.beams,
        "early_stopping": decode.beams > 1,
        "length_penalty": 1.0,
        "max_new_tokens": run.recipe.prompt.target_tokens,
        "min_new_tokens": int(decode.min_length * run.manifest["training"]["median_target_tokens"]),
        "repetition_penalty": decode.repetition_penalty,
        "no_repeat_ngram_size": decode.no_repeat_tokens,
        "suppress_tokens": vocabulary.never_written((model / "config.json").read_json()["vocab_size"]),
    }
    # With `_from_model_config`, transformers may take these for defaults that it is free to derive again.
    return {
        key: value for key, value in config.items() if key not in ("max_length", "min_length", "_from_model_config")
    }


def _card(run: Run) -> str:
    prompt, base = run.recipe.prompt, HUB_NAME.fullmatch(run.manifest["model"])
    parts = {
        "verdict: {verdict};": prompt.verdict and run.recipe.decode.verdict,
        "{speaker}:": prompt.speaker,
        "{claim}": prompt.claim,
    }
    return render(
        "model_card.md",
        run=run.manifest,
        recipe=run.recipe,
        metrics=run.metrics,
        base=base and base[1],
        languages=json.dumps(run.manifest["languages"]),
        prompt_format=" ".join(["summarize:", *(part for part, shown in parts.items() if shown), "{report}"]),
        verdicts=VERDICTS,
    )
