import gzip
import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import urllib.request
from contextlib import contextmanager
from pathlib import Path

import pytest
import torch
import yaml
from transformers import MT5Config, MT5ForConditionalGeneration, T5Config, T5ForConditionalGeneration, T5Tokenizer

from factsum_ray.engine.cluster import STAY_LOCAL
from factsum_ray.store.location import Location

ROOT = Path(__file__).parents[2]
RAY = str(Path(sys.executable).with_name("ray"))
TINY = {"d_model": 32, "d_kv": 16, "d_ff": 64, "num_layers": 1, "num_heads": 2, "decoder_start_token_id": 0}


@pytest.fixture(scope="session")
def start_head(server, free_ports):
    """A real head node on loopback. Yields the environment in which a client finds it."""

    @contextmanager
    def start(cpus, env=None, home=None, dashboard=True):
        with tempfile.TemporaryDirectory(prefix="ray") as scratch:  # short, for the sake of socket paths
            home = str(home or scratch)
            (Path(home) / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
            port, api, agent, client = free_ports(4)
            token = secrets.token_hex(16)
            access = STAY_LOCAL | {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": token}
            private = {"HOME": home, "XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME", str(Path.home() / ".cache"))}
            private["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
            command = [RAY, "start", "--head", "--block", f"--num-cpus={cpus}", "--num-gpus=0", f"--port={port}"]
            command += [f"--dashboard-port={api}", f"--dashboard-agent-listen-port={agent}", f"--temp-dir={home}"]
            command += [f"--ray-client-server-port={client}", "--min-worker-port=0", "--max-worker-port=0"]
            command += [f"--include-dashboard={dashboard}"]

            def ready():
                if not dashboard:
                    assert "Ray runtime started" in (Path(home) / "log").read_text()
                    return
                url, headers = f"http://127.0.0.1:{api}/api/version", {"Authorization": f"Bearer {token}"}
                urllib.request.urlopen(urllib.request.Request(url, headers=headers), timeout=2).close()
                socket.create_connection(("127.0.0.1", agent), timeout=2).close()

            with server(command, ready, Path(home) / "log", os.environ | access | private | (env or {})):
                addresses = {
                    "RAY_ADDRESS": f"127.0.0.1:{port}",
                    "RAY_API_SERVER_ADDRESS": f"http://127.0.0.1:{api}",
                }
                yield access | addresses

    return start


@pytest.fixture(scope="session")
def tiny_recipe(english_tokenizer, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny")
    torch.manual_seed(0)
    T5ForConditionalGeneration(T5Config(**TINY)).save_pretrained(folder / "t5")
    english_tokenizer.save_pretrained(folder / "t5")
    recipe = {
        "extract": {"vectors": "static"},
        "prompt": {"source_tokens": 96, "target_tokens": 32},
        "train": {"model": str(folder / "t5"), "epochs": 2, "batch_size": 7, "dropout": 0, "precision": "fp32"},
        "writer": {"use": "always"},
        "decode": {"samples": 2},
        "check": {"model": None},
    }
    (folder / "tiny.yaml").write_text(yaml.safe_dump(recipe))
    return folder / "tiny.yaml"


@pytest.fixture(scope="session")
def messy_data(sample, tmp_path_factory):
    """The sample, with five bad rows and three odd but good ones after its 48 training rows."""
    folder = tmp_path_factory.mktemp("data")
    shutil.copytree(sample, folder, dirs_exist_ok=True)
    rows = [
        {"id": "no-report", "claim": "A claim."},
        {"id": "empty-report", "report": " "},
        {"id": "fictional-001", "report": "This id came before."},
        {"id": "fictional-001", "report": "And here it is again."},
        {"id": "one-sentence", "report": "The bridge opened in May.", "justification": "It opened in May."},
        {"id": "same-sentences", "report": "The bridge is open. " * 9, "justification": "The bridge is open."},
        {"id": "007", "report": "Nobody has judged this. It needs a summary."},
    ]
    with (folder / "fictional-train.jsonl").open("a") as file:
        file.writelines(['{"id": "broken", \n', *(json.dumps(row) + "\n" for row in rows)])
    return folder


@pytest.fixture(scope="session")
def storage(request, tmp_path_factory):
    """S3 where its server is installed, as it must be in CI; else a folder, so that the job is still tested."""
    if shutil.which("weed") or os.environ.get("CI"):
        return request.getfixturevalue("bucket")
    return tmp_path_factory.mktemp("storage")


@pytest.fixture(scope="session")
def head(start_head, storage, tiny_recipe, messy_data):
    """Set up as cluster.yaml sets up a cluster: recipe, data and output are in its environment."""
    Location.of(messy_data).copy_to(Location.of(f"{storage}/data"))
    job = {"FACTSUM_RECIPE": str(tiny_recipe), "FACTSUM_DATA": f"{storage}/data", "FACTSUM_OUT": f"{storage}/out"}
    with start_head(cpus=2, env=job) as access:
        yield access


@pytest.fixture(scope="session")
def submit(head):
    def run(*arguments):
        command = [RAY, "job", "submit", *map(str, arguments)]
        result = subprocess.run(command, cwd=ROOT, env=os.environ | head, capture_output=True, text=True, timeout=600)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    return run


@pytest.fixture(scope="session")
def finished(submit, storage, tmp_path_factory):
    """A copy of what the job without arguments left on S3."""
    submit("--", "python", "jobs/full_pipeline.py")
    copy = tmp_path_factory.mktemp("finished")
    Location.of(f"{storage}/out").copy_to(Location.of(copy))
    return copy


@pytest.fixture(scope="session")
def tiny_mt5(shared_data, tmp_path_factory):
    import sentencepiece

    folder = tmp_path_factory.mktemp("mt5")
    with gzip.open(shared_data / "demagog" / "pairs.jsonl.gz", "rt") as file:
        texts = [row[field][:2000] for row in map(json.loads, file) for field in ("report", "justification")]
    letters = "áčďéěíňóřšťúůýž"
    with (folder / "spiece.model").open("wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter([*texts, letters + letters.upper()]), model_writer=file, vocab_size=2000,
            character_coverage=1.0, pad_id=0, eos_id=1, unk_id=2, bos_id=-1, minloglevel=2,
        )  # fmt: skip
    tokenizer = T5Tokenizer.from_pretrained(folder, extra_ids=4)
    tokenizer.save_pretrained(folder)
    torch.manual_seed(0)
    model = MT5ForConditionalGeneration(MT5Config(**TINY, num_decoder_layers=1, vocab_size=len(tokenizer) + 12))
    model.lm_head.weight = torch.nn.Parameter(0.05 * torch.randn_like(model.lm_head.weight))
    model.save_pretrained(folder)
    return folder
