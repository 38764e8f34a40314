"""The writer that a run fine-tunes."""

from typing import Any

import pyarrow as pa

from factsum_ray import progress
from factsum_ray.config import DecodeSettings, Recipe
from factsum_ray.seq2seq.examples import Examples
from factsum_ray.seq2seq.prompts import add_prompts
from factsum_ray.seq2seq.vocabulary import Vocabulary
from factsum_ray.store.runs import MODEL, TOKENIZER, Run
from factsum_ray.writers.base import Writer


class TrainedWriter(Writer):
    settings = tuple(f"decode.{key}" for key in DecodeSettings.model_fields if key != "guard")
    is_trained = has_model = True

    def __init__(self, recipe: Recipe, run: Run) -> None:
        # Imported here, so that only the workers that decode load torch.
        from factsum_ray.hardware import pick_device, pick_dtype
        from factsum_ray.seq2seq.decoding import Decoder
        from factsum_ray.seq2seq.models import load_model
        from factsum_ray.seq2seq.search import SearchPlan

        super().__init__(recipe, run)
        settings, device = recipe.decode, pick_device()
        self.vocabulary = Vocabulary.load(run.step("tokenizer", TOKENIZER))
        model = load_model(run.step("train", MODEL).uri, device)
        self.decoder = Decoder(model, pick_dtype(device, settings.precision), settings.operations)
        self.plan = SearchPlan(
            max_tokens=recipe.prompt.target_tokens,
            beams=settings.beams,
            samples=settings.samples if settings.method == "consensus" else 0,
            min_tokens=int(settings.min_length * run.manifest["training"]["median_target_tokens"]),
            repetition_penalty=settings.repetition_penalty,
            no_repeat_tokens=settings.no_repeat_tokens,
            banned=self.vocabulary.never_written(model.config.vocab_size),
            temperature=settings.temperature,
            seed=recipe.seed,
        )

    def candidates(self, reports: pa.Table) -> list[list[str]]:
        """The best beam, then the samples."""
        if "source_ids" not in reports.column_names:  # the prompt stage has usually tokenised them already
            reports = add_prompts(reports, self.vocabulary, self.recipe.prompt)
        examples = Examples(reports)
        sources = [examples.source(row, verdict=self.recipe.decode.verdict) for row in range(len(examples))]
        written = self.decoder.generate(sources, self.plan)
        if reason := self.decoder.path["reason"]:
            progress.say_once(f"decode: goes on with the plain operations, because {reason}")
        rows = reports.select(["claim", "speaker", "report"]).to_pylist()
        return [
            self.vocabulary.decode(hypotheses, " ".join(row.values()))
            for row, hypotheses in zip(rows, written, strict=True)
        ]

    def notes(self) -> dict[str, Any]:
        return {"path": self.decoder.path}
