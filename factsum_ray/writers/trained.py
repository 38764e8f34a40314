"""A fine-tuned model's candidate summaries for prompted rows."""

import pyarrow as pa

from factsum_ray.config import Recipe
from factsum_ray.hardware import pick_device, pick_dtype
from factsum_ray.seq2seq.decoding import Decoder
from factsum_ray.seq2seq.examples import Examples
from factsum_ray.seq2seq.models import load_model
from factsum_ray.seq2seq.search import SearchPlan
from factsum_ray.seq2seq.vocabulary import Vocabulary


class Writer:
    def __init__(self, model_name: str, vocabulary: Vocabulary, recipe: Recipe, median_target_tokens: int) -> None:
        settings, device = recipe.decode, pick_device()
        model = load_model(model_name, device)
        self.decoder = Decoder(model, pick_dtype(device, settings.precision))
        self.vocabulary, self.shows_verdict = vocabulary, settings.verdict
        self.plan = SearchPlan(
            max_tokens=recipe.prompt.target_tokens,
            beams=settings.beams,
            samples=settings.samples if settings.method == "consensus" else 0,
            min_tokens=int(settings.min_length * median_target_tokens),
            repetition_penalty=settings.repetition_penalty,
            no_repeat_tokens=settings.no_repeat_tokens,
            banned=vocabulary.never_written(model.config.vocab_size),
            temperature=settings.temperature,
            seed=recipe.seed,
        )

    def add_candidates(self, prompted: pa.Table) -> pa.Table:
        """Adds `candidates`: the best beam, then the samples."""
        examples = Examples(prompted)
        sources = [examples.source(row, verdict=self.shows_verdict) for row in range(len(examples))]
        rows = prompted.select(["claim", "speaker", "report"]).to_pylist()
        candidates = [
            self.vocabulary.decode(hypotheses, " ".join(row.values()))
            for row, hypotheses in zip(rows, self.decoder.generate(sources, self.plan), strict=True)
        ]
        table = prompted.drop_columns(["source_ids", "hint_edges", "target_ids"])
        return table.append_column("candidates", pa.array(candidates, pa.list_(pa.string())))
