"""Someone else's run, with code in every place that a library could be talked into running it."""

import io
import json
import pickle
import shutil
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch

import factsum_ray
from factsum_ray.store.location import Location
from factsum_ray.store.runs import Run
from factsum_ray.training.checkpoints import load_checkpoint

RECORD = {"report": "The bridge opened in May. It cost nothing. Nobody came."}


class Trap:
    """Makes a file when it is unpickled, or when its `code` is run."""

    def __init__(self, file):
        self.file, self.code = file, f"open({str(file)!r}, 'w').close()\nclass Own: pass\n"

    def __reduce__(self):
        return Path.touch, (self.file,)


@pytest.fixture
def trap(tmp_path):
    own = Trap(tmp_path / "sprung")
    yield own
    assert not own.file.exists()


@pytest.fixture
def run(finished, tmp_path):
    """With no markers, so that no check of sizes stands between a trap and its library."""
    return Run.open(shutil.copytree(finished, tmp_path / "run", ignore=shutil.ignore_patterns("done.json")))


def change(file, **values):
    file.write_text(json.dumps(json.loads(file.read_text()) | values))


@pytest.mark.parametrize("model_type", ["t5", "own"])
def test_a_models_own_code_is_not_run(run, trap, model_type):
    model = Path(run.step("train", "model").path)
    (model / "custom_generate").mkdir()
    for name in ("own.py", "custom_generate/generate.py"):
        (model / name).write_text(trap.code)
    classes = dict.fromkeys(("AutoConfig", "AutoModelForSeq2SeqLM"), "own.Own")
    change(model / "config.json", auto_map=classes, model_type=model_type, trust_remote_code=True)
    with (
        nullcontext() if model_type == "t5" else pytest.raises(factsum_ray.FactsumError, match="cannot load the model")
    ):
        assert factsum_ray.summarize(RECORD, run=run)[0]["summary"]


def test_pickled_weights_are_refused(run, trap):
    model = Path(run.step("train", "model").path)
    (model / "model.safetensors").unlink()
    torch.save({"shared.weight": trap}, model / "pytorch_model.bin")
    with pytest.raises(factsum_ray.FactsumError, match="cannot load the model"):
        factsum_ray.summarize(RECORD, run=run)


def test_a_pickled_ranker_is_refused(run, trap):
    np.savez(run.step("ranker", "ranker.npz").path, format=np.array([trap], object))
    with pytest.raises(factsum_ray.FactsumError, match="damaged"):
        factsum_ray.extract(RECORD, run=run)


def test_an_embedders_own_module_is_refused(run, trap, tmp_path):
    (embedder := tmp_path / "embedder").mkdir()
    (embedder / "own.py").write_text(trap.code)
    (embedder / "modules.json").write_text(json.dumps([{"idx": 0, "name": "0", "path": "", "type": "own.Own"}]))
    with pytest.raises(factsum_ray.FactsumError, match="not a sentence-transformers model"):
        factsum_ray.extract(RECORD, run=Run(run.out, run.manifest | {"embedder": str(embedder)}))


def test_a_pickled_checkpoint_is_passed_over(trap, tmp_path):
    torch.save({"weights": trap}, content := io.BytesIO())
    Location.of(tmp_path / "checkpoints/step-1/state.pt").write_bytes(content.getvalue())
    assert load_checkpoint(Location.of(tmp_path / "checkpoints")) is None


@pytest.mark.parametrize("nested", [False, True])
def test_parquet_with_pickled_cells_is_refused(trap, tmp_path, nested):
    from ray.data._internal.object_extensions.arrow import ArrowPythonObjectType

    cells = pa.ExtensionArray.from_storage(ArrowPythonObjectType(), pa.array([pickle.dumps(trap)], pa.large_binary()))
    column = pa.ListArray.from_arrays([0, 1], cells) if nested else cells
    pq.write_table(pa.table({"report": column}), file := tmp_path / "part.parquet")
    for read in (Location.of(file).read_table, lambda: factsum_ray.read(file)):
        with pytest.raises(factsum_ray.FactsumError, match="pickled Python objects"):
            read()


@pytest.mark.parametrize("name", ["../.bashrc", "/etc/profile", "model/../../x"])
def test_no_stored_name_leads_out_of_its_folder(tmp_path, name):
    with pytest.raises(factsum_ray.FactsumError, match="leads out of this folder"):
        Location.of(tmp_path) / name
