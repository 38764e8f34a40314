import json
import os
import runpy
import subprocess
import sys
from pathlib import Path

SCRIPT = Path(__file__).parents[1] / "benchmarks" / "gpu_check.py"


def test_without_a_gpu_every_part_is_rehearsed_and_the_file_says_so(tmp_path):
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    done = subprocess.run(
        [sys.executable, SCRIPT, tmp_path / "a.json"], env=environment, capture_output=True, text=True
    )
    report = json.loads((tmp_path / "a.json").read_text())
    parts = report["parts"]
    assert [part for part in parts.values() if not part["ok"]] == []
    assert (done.returncode, report["ok"], report["rehearsal"]) == (0, True, True)
    assert "rehearsal" in done.stdout
    assert 0 < parts["training against stock"]["largest_errors"]["plain, gradient"] < 0.3
    assert 0 < parts["decoding against stock"]["largest_errors"]["plain, logits"] < 0.05
    assert all(parts[name]["ours"] > 0 for name in ("training speed", "decoding speed", "mT5-base under 40 GB"))


def test_a_part_that_crashes_hangs_differs_or_falls_back_is_a_failure_with_its_cause():
    run_part = runpy.run_path(str(SCRIPT))["run_part"]

    def run(code, seconds=60):
        part = run_part([sys.executable, "-c", code], seconds, dict(os.environ))
        assert not part["ok"]
        return part

    assert "out of memory" in run("raise RuntimeError('out of memory')")["log"]
    assert "did not end" in run("import time; time.sleep(60)", 0.2)["error"]
    assert run("""print('{"faults": ["off"]}')""")["faults"] == ["off"]
    assert run("""print('{"path": {"reason": "no gcc"}}')""")["path"] == {"reason": "no gcc"}
