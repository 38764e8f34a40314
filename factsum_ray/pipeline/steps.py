"""The steps of a run, in order. Each names the settings and inputs that decide its result, and nothing else.

A step's version goes up whenever its code gives another result for the same settings and inputs.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from factsum_ray import progress
from factsum_ray.config import ExtractSettings, Recipe
from factsum_ray.corpus.languages import metrics_for
from factsum_ray.corpus.sharding import READ_VERSION, data_fingerprint, read_corpus, say_set_aside
from factsum_ray.engine.capacity import Need, Pool, plan_workers
from factsum_ray.engine.cluster import Cluster
from factsum_ray.engine.shards import Shards, Transform, each, fold, transform
from factsum_ray.engine.workers import run_workers
from factsum_ray.errors import FactsumError
from factsum_ray.evaluate.checkers import load_checkers
from factsum_ray.evaluate.run_metrics import score_table, summarise_scores
from factsum_ray.extraction.analysis import analyse
from factsum_ray.extraction.cut import ScoreCounts, apply_cut, count_scores, find_threshold
from factsum_ray.extraction.ranker import Ranker, train_ranker
from factsum_ray.extraction.triplets import mine_triplets
from factsum_ray.extraction.vectors import load_vectors
from factsum_ray.report.statistics import CorpusStatistics
from factsum_ray.seq2seq.prompts import add_prompts
from factsum_ray.seq2seq.vocabulary import Vocabulary
from factsum_ray.stages import training_loops as training
from factsum_ray.store.location import Location
from factsum_ray.store.models import model_revision, pinned
from factsum_ray.store.runs import MODEL, RANKER, TOKENIZER
from factsum_ray.store.steps import Step, StepStore, blaming_damage
from factsum_ray.writers.selection import add_summaries

STATISTICS, METRICS = "statistics.json", "metrics.json"
EMBEDDERS_A_GPU = 4  # each spends most of its time on the CPU, splitting and tokenising
DECODED_ROWS = {"cpu": 64, "gpu": 2048}  # in one call
TASK_ROWS = 512  # in one light task


class Steps:
    def __init__(self, recipe: Recipe, files: dict[Location, int], store: StepStore, cluster: Cluster) -> None:
        """Finds the models, so that a wrong name fails before any work."""
        self.recipe, self.files, self.store, self.cluster = recipe, files, store, cluster
        self.sharing = 1
        self.done: dict[str, Step] = {}
        self.model = pinned(recipe.train.model)
        self.model_input = {"model": model_revision(self.model)}
        pretrained = recipe.extract.vectors not in ("tfidf", "doc2vec")
        self.embedder = pinned(recipe.extract.model) if pretrained else ""
        self.embedder_input = {"embedder": model_revision(self.embedder)} if pretrained else {}

    def run(self, sharing: int = 1) -> None:
        """`sharing` is how many runs have the cluster at once."""
        self.sharing = sharing
        with blaming_damage(self.done.values()):
            self.tokenizer()
            self.read()
            if self.recipe.extract.vectors == "sbert-tuned":
                self.triplets()
                self.tune()
            self.embed()
            self.threshold()
            self.ranker()
            self.prompts()
            self.statistics()
            self.train()
            self.decode()
            self.summarize()
            self.score()

    def tokenizer(self) -> None:
        def work(folder: Location) -> None:
            from factsum_ray.seq2seq.models import load_config, load_tokenizer

            load_config(self.model)
            (folder / TOKENIZER).write_bytes(load_tokenizer(self.model).backend_tokenizer.to_str().encode())

        self._step("tokenizer", 1, work, inputs=self.model_input)
        if self.recipe.data.language:
            self._require_languages([self.recipe.data.language])

    def read(self) -> None:
        def work(folder: Location) -> dict[str, Any]:
            # A request that can never be met fails now, not after embedding.
            self._scaling(self.recipe.train.batch_size)
            corpus = read_corpus(partial(each, self.cluster), self.files, self.recipe.data, folder)
            splits = corpus["counts"]["splits"]
            if splits.get("train", 0) < 2:
                raise FactsumError(
                    f"the data has {splits.get('train', 0)} training rows with a justification (by split: {splits}). "
                    "Name its column with data.columns.justification=NAME, "
                    "or use `factsum summarize` for unlabelled reports"
                )
            return corpus

        self._step("read", READ_VERSION, work, ["data"], inputs={"data": data_fingerprint(self.files)})
        self._require_languages(self.done["read"].result["languages"])
        say_set_aside(self.done["read"].result["counts"])

    def triplets(self) -> None:
        settings, seed = self._vector_settings(self.embedder), self.recipe.seed

        def prepare() -> Transform:
            vectors = load_vectors(settings, seed)

            def mine(records: pa.Table, split: str) -> pa.Table:
                triplets = mine_triplets(records.filter(pc.field("split") == split), vectors, seed)
                return triplets.append_column("split", pa.repeat(split, len(triplets)))

            # The validation split's triplets only measure accuracy.
            return lambda records: pa.concat_tables([mine(records, "train"), mine(records, "validation")])

        def work(folder: Location) -> None:
            records = self._shards("read").only("train", "validation")
            transform(self.cluster, records, folder, prepare, self._embedding_pool(records))

        self._step("triplets", 1, work, ["seed", "extract.precision"], ["read"], self.embedder_input)

    def tune(self) -> None:
        settings = self.recipe.extract.tune
        loop = partial(training.tune, self.embedder, self._shards("triplets"), settings, self.recipe.seed)

        def work(folder: Location) -> dict[str, Any]:
            return run_workers(self.cluster, loop, partial(self._ready_workers, settings.batch_size), folder)

        self._step("tune", 1, work, ["seed", "extract.tune"], ["triplets"])

    def embed(self) -> None:
        tuned = self.done.get("tune")
        settings = self._vector_settings((tuned.folder / MODEL).uri if tuned else self.embedder)
        seed = self.recipe.seed

        def prepare() -> Transform:
            return partial(analyse, vectors=load_vectors(settings, seed), neighbours=settings.neighbours)

        def work(folder: Location) -> None:
            records = self._shards("read")
            transform(self.cluster, records, folder, prepare, self._embedding_pool(records))

        keys = ["extract.vectors", "extract.neighbours"]
        keys += {"tfidf": [], "doc2vec": ["seed"]}.get(settings.vectors, ["extract.precision"])
        self._step("embed", 1, work, keys, ["read", "tune"] if tuned else ["read"], self.embedder_input)

    def threshold(self) -> None:
        settings = self.recipe.extract

        def work(_: Location) -> dict[str, Any]:
            analysed = self._shards("embed")
            source = analysed.only("train") if settings.threshold_from == "train" else analysed
            counts = fold(self.cluster, source, count_scores, ScoreCounts(), ["lof"])
            return {"threshold": find_threshold(counts, settings.percent)}

        self._step("threshold", 1, work, ["extract.percent", "extract.threshold_from"], ["embed"])

    def ranker(self) -> None:
        rows, seed = self._shards("embed").only("train"), self.recipe.seed

        def learn(file: Location) -> None:
            file.write_bytes(train_ranker(rows.tables(), seed).to_bytes())

        def work(folder: Location) -> None:
            with progress.meter("ranker"):
                list(each(self.cluster, lambda: learn, [folder / RANKER]))

        self._step("ranker", 1, work, ["seed"], ["embed"])

    def prompts(self) -> None:
        recipe, threshold = self.recipe, self.done["threshold"].result["threshold"]
        ranker_file, tokenizer_file = self.done["ranker"].folder / RANKER, self.done["tokenizer"].folder / TOKENIZER

        def prepare() -> Transform:
            ranker, vocabulary = Ranker.from_bytes(ranker_file.read_bytes()), Vocabulary.load(tokenizer_file)

            def prompt(analysed: pa.Table) -> pa.Table:
                ranked = ranker.score(apply_cut(analysed, threshold, recipe.extract, recipe.seed), out_of_fold=True)
                return add_prompts(ranked.drop_columns("features"), vocabulary, recipe.prompt)

            return prompt

        def work(folder: Location) -> None:
            transform(self.cluster, self._shards("embed"), folder, prepare, rows_at_once=TASK_ROWS)

        self._step("prompts", 1, work, ["prompt", "extract.cut"], ["threshold", "ranker", "tokenizer"])

    def statistics(self) -> None:
        def work(folder: Location) -> None:
            total = fold(self.cluster, self._shards("prompts"), CorpusStatistics.of, CorpusStatistics())
            (folder / STATISTICS).write_bytes(total.to_json().encode())

        self._step("statistics", 1, work, after=["prompts"])

    def train(self) -> None:
        settings = self.recipe.train.model_copy(update={"model": self.model})
        loop = partial(training.fine_tune, self._shards("prompts"), settings, self.recipe.seed)

        def work(folder: Location) -> dict[str, Any]:
            return run_workers(self.cluster, loop, partial(self._ready_workers, settings.batch_size), folder)

        # How the work is shared out does not change the batches.
        neutral = ("model", "workers", "accelerators", "token_budget", "checkpoint_minutes")
        keys = [f"train.{key}" for key in settings.model_dump() if key not in neutral]
        self._step("train", 1, work, ["seed", *keys], ["prompts"], self.model_input)

    def decode(self) -> None:
        recipe, trained = self.recipe, self.done["train"]
        model, typical = trained.folder / MODEL, trained.result["median_target_tokens"]
        tokenizer_file = self.done["tokenizer"].folder / TOKENIZER

        def prepare() -> Transform:
            from factsum_ray.writers.trained import Writer

            return Writer(model.uri, Vocabulary.load(tokenizer_file), recipe, typical).add_candidates

        def work(folder: Location) -> None:
            rows, capacity = self._shards("prompts").only(*recipe.decode.splits), self.cluster.connect()
            pool = Pool.for_decoding(capacity, len(rows.counts()))
            share = -(-sum(rows.counts().values()) // pool.actors)
            transform(
                self.cluster, rows, folder, prepare, pool, min(share, DECODED_ROWS["gpu" if capacity.gpus else "cpu"])
            )

        keys = [f"decode.{key}" for key in recipe.decode.model_dump() if key != "guard"]
        self._step("decode", 1, work, keys, ["train"])

    def summarize(self) -> None:
        recipe = self.recipe
        settings, words = self.recipe.decode, self.done["read"].result["target_words"]
        tokenizer_file = self.done["tokenizer"].folder / TOKENIZER

        def prepare() -> Transform:
            vocabulary = Vocabulary.load(tokenizer_file)

            def choose(decoded: pa.Table) -> pa.Table:
                table = add_summaries(decoded, recipe, words, load_checkers(recipe)).drop_columns("candidates")
                lengths = [len(tokens) for tokens in vocabulary.encode(table["summary"].to_pylist())]
                return table.append_column("summary_length", pa.array(lengths, pa.int32()))

            return choose

        def work(folder: Location) -> None:
            transform(self.cluster, self._shards("decode").only(*settings.splits), folder, prepare, rows_at_once=128)

        self._step("summarize", 1, work, ["decode.guard"], ["decode"])

    def score(self) -> None:
        recipe, corpus = self.recipe, self.done["read"].result
        metrics = recipe.score.metrics or metrics_for(corpus["languages"])
        scorer = partial(score_table, metrics=metrics, baseline_words=corpus["target_words"], seed=recipe.seed)

        def work(folder: Location) -> None:
            summarised = self._shards("summarize").only(*recipe.decode.splits)
            transform(self.cluster, summarised, folder, lambda: scorer, rows_at_once=128)
            slim = list(summarised.at(folder).tables())
            scores = summarise_scores(pa.concat_tables(slim), recipe.score.resamples, recipe.seed) if slim else {}
            (folder / METRICS).write_json(scores)

        self._step("score", 1, work, ["score"], ["summarize"])

    def _step(
        self,
        name: str,
        version: int,
        work: Callable[[Location], dict[str, Any] | None],
        keys: list[str] | None = None,
        after: list[str] | None = None,
        inputs: dict[str, str] | None = None,
    ) -> None:
        settings = {key: self.recipe.value(key) for key in keys or ()}
        inputs = {earlier: self.done[earlier].folder.name for earlier in after or ()} | (inputs or {})
        self.done[name] = self.store.run(name, version, settings, inputs, lambda folder: work(folder) or {})

    def _shards(self, step: str) -> Shards:
        return Shards(self.done[step].folder, self.done["read"].result["shards"])

    def _vector_settings(self, model: str) -> ExtractSettings:
        return self.recipe.extract.model_copy(update={"model": model})

    def _embedding_pool(self, records: Shards) -> Pool:
        capacity = self.cluster.connect()
        if capacity.gpus and self.recipe.extract.vectors.startswith("sbert"):
            return Pool.on_gpus(capacity, EMBEDDERS_A_GPU)
        return Pool.on_cpus(capacity, len(records.counts()))

    def _scaling(self, batch_size: int) -> dict[str, Any]:
        settings = self.recipe.train
        return plan_workers(self.cluster.connect(), settings.workers, batch_size, self.sharing, settings.accelerators)

    def _ready_workers(self, batch_size: int) -> dict[str, Any]:
        scaling = self._scaling(batch_size)
        self.cluster.wait_for(Need.of_training(scaling))
        return scaling

    def _require_languages(self, languages: list[str]) -> None:
        vocabulary = Vocabulary.load(self.done["tokenizer"].folder / TOKENIZER)
        for language in languages:
            vocabulary.require_language(language, self.recipe.train.model)
