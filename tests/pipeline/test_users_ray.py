import json
import logging
import os
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pyarrow as pa

import factsum_ray
from factsum_ray.engine.cluster import Cluster


def test_a_users_pipeline_gets_summaries_and_keeps_its_settings(finished, head, sample, tmp_path):
    program = [
        Path(__file__).with_name("users_pipeline.py"),
        finished,
        sample / "fictional-test.jsonl",
        tmp_path / "out",
    ]
    result = subprocess.run(
        [sys.executable, *program], env=os.environ | head, capture_output=True, text=True, timeout=600
    )
    assert result.returncode == 0, result.stderr
    found = json.loads((tmp_path / "out.json").read_text())
    assert [(row["id"], row["summary_input"]) for row in found["mapped"]] == [(number, "mine") for number in range(10)]
    assert (found["mapped"][1]["summary"], found["mapped"][1]["set_aside"]) == (None, "missing or empty report")
    assert [row["summary"] for row in found["mapped"] if not row["set_aside"]] == [
        row["summary"] for row in found["direct"]
    ]
    assert (found["corpus"]["rows_in"], found["corpus"]["rows_out"]) == (10, 9)
    assert found["after"] == found["before"]


def test_a_private_cluster_leaves_the_process_as_it_was(monkeypatch):
    import ray.train
    from ray._private import ray_constants

    def settings():
        loggers = [logging.getLogger(name) for name in ("ray", "ray.data", "ray.train")]
        formats = [handler.formatter for handler in loggers[0].handlers]
        levels = [logger.level for logger in loggers]
        return levels, formats, dict(os.environ), signal.getsignal(signal.SIGTERM), ray_constants.ENABLE_RAY_CLUSTER

    monkeypatch.setattr(ray_constants, "ENABLE_RAY_CLUSTER", True)
    before = settings()
    with Cluster() as cluster:
        cluster.connect()
        assert ray.nodes()[0]["NodeManagerAddress"] == "127.0.0.1"
    assert settings() == before and not ray.is_initialized()


def test_every_kind_of_batch_gives_the_same_columns_and_types(sample):
    frame = pd.DataFrame(factsum_ray.read(sample / "fictional-test.jsonl")[:3])
    summarizer = factsum_ray.Summarizer()
    table = summarizer(pa.Table.from_pandas(frame))
    assert table["summary"].to_pylist() == [row["summary"] for row in factsum_ray.summarize(frame)]
    for batch in (frame, {name: column.to_numpy() for name, column in frame.items()}):
        assert summarizer(batch).to_pylist() == table.to_pylist()
    for rows in (frame[:0], frame.assign(report=" ")):
        assert summarizer(rows).schema == table.schema
