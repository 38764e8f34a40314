import csv
import json
import shutil
from collections import Counter

from factsum_ray.store.runs import Run


def test_arms_run_side_by_side_and_share_steps(finished, submit, tiny_recipe, messy_data, tmp_path):
    shutil.copytree(finished / "steps", tmp_path / "steps")
    arms = ["--vary", "extract.vectors=static,sbert-tuned", "extract.tune.epochs=1", "--parallel", 2]
    log = submit("--", "python", "jobs/ablation.py", tiny_recipe, *arms, "--data", messy_data, "--out", tmp_path)
    assert "random cut" in log

    steps = Counter(folder.name.rpartition("-")[0] for folder in (tmp_path / "steps").iterdir())
    assert (steps["read"], steps["tune"], steps["embed"], steps["threshold"], steps["train"]) == (1, 1, 2, 3, 4)
    table = list(csv.reader((tmp_path / "comparison.csv").open()))
    assert {"no cut", "random cut", "extract.vectors=static", "extract.vectors=sbert-tuned"} < {row[1] for row in table}

    runs = {arm: Run.open(path) for arm, (path,) in json.loads((tmp_path / "comparison-runs.json").read_text()).items()}
    assert runs["no cut"].manifest["threshold"] == 1
    tuned = runs["extract.vectors=sbert-tuned"]
    assert (tuned.manifest["tuning"]["triplets"], tuned.manifest["tuning"]["held_out_triplets"]) == (48 * 3, 6 * 3)
    assert tuned.embedder.endswith("/model")
