"""A finished run applied to a whole corpus. The output folder is a Parquet dataset that fills shard by shard."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

import pyarrow as pa

from factsum_ray import progress
from factsum_ray.arguments import CLUSTER_FROM, Place, Source
from factsum_ray.commands.summarize import open_job
from factsum_ray.config import flatten
from factsum_ray.corpus.sharding import (
    READ_VERSION,
    SET_ASIDE,
    TASK_BYTES,
    data_fingerprint,
    input_files,
    say_set_aside,
)
from factsum_ray.engine.cluster import Cluster
from factsum_ray.engine.executor import Engine
from factsum_ray.errors import FactsumError, resumable
from factsum_ray.evaluate.results import result_table
from factsum_ray.stages.base import Chain, Job, Stage
from factsum_ray.stages.order import stages_for_new_reports
from factsum_ray.stages.read import Read
from factsum_ray.store.location import Location
from factsum_ray.store.logs import logged
from factsum_ray.store.runs import MODEL, Run
from factsum_ray.store.shards import Shards
from factsum_ray.store.steps import StepStore, fingerprint, step_spec

FORMAT = 1
SETTINGS = ("data", "writer", "decode", "draft", "check", "extract.precision", "seed")  # those that a user can change
# Readers of Parquet datasets pass over names that begin with an underscore or a dot.
MANIFEST, LEFT_OUT, LOG, WORK = "_factsum.json", "_factsum-set-aside.jsonl", "_factsum.log", ".work"


class Publish(Stage):
    """Leaves the fields that `summarize` prints, and each row's place in the input."""

    name = "summarize"

    def apply(self, table: pa.Table) -> pa.Table:
        return result_table(table).append_column("file", table["file"]).append_column("row", table["row"])


def summarize_corpus(source: Source, settings: Iterable[str], run: Place | Run, out: Place) -> dict[str, Any]:
    job = open_job(run, settings)
    if job.run.has("train"):
        job.run.step("train", MODEL)  # a damaged run fails now, not after reading
    folder = Location.for_results(out)
    _earlier(folder)  # before anything is written to a folder that is refused
    files = input_files(source, folder)
    job = Job(job.recipe.override(["data.train_fraction=1"]), job.run, files)  # every row gets a summary
    store = StepStore(folder / WORK, progress.say)
    with resumable(folder), store.lock("summaries") as require_held, Cluster() as cluster:
        cluster.share(folder, min(files), job.run.out)
        manifest = _begin(folder, job)
        if _is_finished(folder, manifest):
            progress.say("summarize: done before")
            return _result(folder, manifest)
        with logged(folder / LOG):
            # A submitted job runs on the cluster's head, which has no GPU and little to spare.
            reader = Engine.for_work(cluster, sum(files.values()), TASK_BYTES, if_submitted=0)
            spec = step_spec(READ_VERSION, {}, {"job": manifest["id"]})
            read = store.run("read", spec, lambda place: Read(job).run(reader, Shards(place, {}), place))
            counts = read.result["counts"]
            say_set_aside(counts)
            engine = Engine.for_work(cluster, counts["rows_out"], CLUSTER_FROM, if_submitted=0)
            chain = Chain([*stages_for_new_reports(job), Publish(job)])
            notes = engine.transform(chain, Shards(read.folder, read.result["shards"]), folder)

        (read.folder / SET_ASIDE).copy_to(folder / LEFT_OUT)
        finished = datetime.now(UTC).isoformat(timespec="seconds")
        manifest |= {"finished": finished, "counts": counts, "parts": _parts(folder), "decoding": notes}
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


def _begin(folder: Location, job: Job) -> dict[str, Any]:
    """The manifest of this job's earlier attempt, or else a new one. Two jobs' rows must never mix."""
    settings = {key: job.recipe.value(key) for key in SETTINGS}
    work = {"run": job.run.manifest["id"], "data": data_fingerprint(job.files), "settings": settings}
    manifest, earlier = {"format": FORMAT, "id": fingerprint([READ_VERSION, work]), **work}, _earlier(folder)
    if earlier.get("id") == manifest["id"]:
        return earlier
    if _parts(folder):
        # A setting that an earlier release did not have had the run's own value.
        stored = job.run.recipe.model_dump(mode="json")
        before = earlier | {"settings": flatten(stored) | flatten(earlier.get("settings", {}))}
        same = {key: before.get(key) == work[key] for key in ("run", "data")}
        same["settings"] = flatten(settings).items() <= before["settings"].items()
        if all(same.values()) and _is_finished(folder, earlier):
            return earlier
        differing = next((key for key in same if not same[key]), "release")
        raise FactsumError(f"{folder} holds summaries that differ in their {differing}: give --out an empty folder")
    (folder / MANIFEST).write_json(manifest)  # any earlier job stopped before its first summary
    return manifest


def _is_finished(folder: Location, manifest: dict[str, Any]) -> bool:
    return bool(manifest.get("finished")) and manifest["parts"] == _parts(folder)


def _parts(folder: Location) -> dict[str, int]:
    return {
        file.name: size
        for file, size in folder.files().items()
        if file.parent == folder and file.name.startswith("part-")
    }


def _result(folder: Location, manifest: dict[str, Any]) -> dict[str, Any]:
    counts = manifest["counts"]
    return {"folder": folder.uri, **{key: counts[key] for key in ("rows_in", "rows_out", "set_aside")}}
