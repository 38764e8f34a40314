"""A finished run applied to a whole corpus. The output folder is a Parquet dataset that fills shard by shard."""

from collections.abc import Iterable
from datetime import UTC, datetime
from functools import partial
from typing import Any

import pyarrow as pa

from factsum_ray import progress
from factsum_ray.arguments import CLUSTER_FROM, Place
from factsum_ray.commands.summarize import GPU_ROWS_AT_ONCE, load_summarising, open_run
from factsum_ray.config import Recipe
from factsum_ray.corpus.sharding import (
    READ_VERSION,
    SET_ASIDE,
    TASK_BYTES,
    data_fingerprint,
    inputs_outside,
    read_corpus,
    say_set_aside,
)
from factsum_ray.engine.capacity import Pool
from factsum_ray.engine.cluster import Cluster, ray_address
from factsum_ray.engine.shards import Shards, Transform, each, transform
from factsum_ray.errors import FactsumError, resumable
from factsum_ray.evaluate.results import result_table
from factsum_ray.store.location import Location
from factsum_ray.store.runs import MODEL, Run
from factsum_ray.store.steps import StepStore, fingerprint

FORMAT = 1
# Readers of Parquet datasets pass over names that begin with an underscore or a dot.
MANIFEST, LEFT_OUT, WORK = "_factsum.json", "_factsum-set-aside.jsonl", ".work"


def summarize_corpus(paths: Iterable[Place], settings: Iterable[str], run: Place | Run, out: Place) -> dict[str, Any]:
    run, recipe = open_run(run, settings)
    recipe = recipe.override(["data.train_fraction=1"])  # every row gets a summary, whatever its split
    run.step("train", MODEL)  # a damaged run fails now, not after reading
    folder = Location.for_results(out)
    files = inputs_outside(folder, paths)
    _earlier(folder)  # before the lock, which would leave files in a folder that is refused
    store = StepStore(folder / WORK, progress.say)
    with resumable(folder), store.lock("summaries") as require_held, Cluster() as cluster:
        cluster.share(folder, min(files), run.out)
        own_settings = {key: recipe.value(key) for key in ("data", "decode", "extract.precision", "seed")}
        job = {"run": run.manifest["id"], "data": data_fingerprint(files), "settings": own_settings}
        manifest = _begin(folder, {"format": FORMAT, "id": fingerprint([READ_VERSION, job]), **job})
        if manifest.get("finished") and manifest["parts"] == _parts(folder):
            progress.say("summarize: done before")
            return _result(folder, manifest)

        # A job's own node is a cluster's head, which has no GPU and little to spare.
        submitted = ray_address()
        reader = cluster if submitted or sum(files.values()) > TASK_BYTES else None
        read = store.run(
            "read",
            READ_VERSION,
            {},
            {"job": manifest["id"]},
            lambda own: read_corpus(partial(each, reader), files, recipe.data, own),
        )
        counts = read.result["counts"]
        say_set_aside(counts)
        writer = cluster if submitted or counts["rows_out"] >= CLUSTER_FROM else None
        _summarise(writer, Shards(read.folder, read.result["shards"]), run, recipe, folder)

        (read.folder / SET_ASIDE).copy_to(folder / LEFT_OUT)
        finished = datetime.now(UTC).isoformat(timespec="seconds")
        manifest |= {"finished": finished, "counts": counts, "parts": _parts(folder)}
        require_held()
        (folder / MANIFEST).write_json(manifest)
        read.folder.delete()
    return _result(folder, manifest)


def _earlier(folder: Location) -> dict[str, Any]:
    """The manifest that is there, if any. Without one, the folder must be empty."""
    # Listed first: a rival writes its manifest before anything else.
    names = [file.name for file in folder.children() if not file.name.startswith(".")]
    try:
        return dict((folder / MANIFEST).read_json())
    except (FileNotFoundError, ValueError, TypeError):
        if names:
            raise FactsumError(f"{folder} already holds {names[0]}: give --out an empty folder") from None
        return {}


def _begin(folder: Location, manifest: dict[str, Any]) -> dict[str, Any]:
    """The manifest of this job's earlier attempt, or else the new one. Two jobs' rows must never mix."""
    earlier = _earlier(folder)
    if earlier.get("id") == manifest["id"]:
        return earlier
    if _parts(folder):
        differing = next((key for key in ("run", "data", "settings") if earlier.get(key) != manifest[key]), "release")
        raise FactsumError(f"{folder} holds summaries that differ in their {differing}: give --out an empty folder")
    (folder / MANIFEST).write_json(manifest)  # any earlier job stopped before its first summary
    return manifest


def _summarise(cluster: Cluster | None, records: Shards, run: Run, recipe: Recipe, folder: Location) -> None:
    def prepare() -> Transform:
        summarise = load_summarising(run, recipe)

        def publishable(table: pa.Table) -> pa.Table:
            return (
                result_table(summarise(table)).append_column("file", table["file"]).append_column("row", table["row"])
            )

        return publishable

    pool, rows_at_once = None, 0
    if cluster:
        pool = Pool.for_decoding(cluster.connect(), len(records.counts()))
        rows_at_once = min(GPU_ROWS_AT_ONCE, sum(records.counts().values()) // pool.actors) if pool.gpus else 0
    transform(cluster, records, folder, prepare, pool, rows_at_once, "summarize")


def _parts(folder: Location) -> dict[str, int]:
    return {
        file.name: size
        for file, size in folder.files().items()
        if file.parent == folder and file.name.startswith("part-")
    }


def _result(folder: Location, manifest: dict[str, Any]) -> dict[str, Any]:
    counts = manifest["counts"]
    return {"folder": folder.uri, **{key: counts[key] for key in ("rows_in", "rows_out", "set_aside")}}
