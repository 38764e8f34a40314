"""A head and two worker nodes on loopback. Each has its own home folder, and its own line to S3, which can be cut."""

import json
import os
import random
import re
import selectors
import shutil
import socket
import socketserver
import subprocess
import sys
import tempfile
import threading
from contextlib import ExitStack, suppress
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlsplit

import psutil
import pytest
import yaml

from factsum_ray.store.location import Location

# `ray start` refuses to add a node while the setting that keeps Ray on loopback is on, so only its check is told off.
JOIN = """
import types
from ray.scripts import scripts
scripts.ray_constants = types.SimpleNamespace(**vars(scripts.ray_constants) | {"ENABLE_RAY_CLUSTER": True})
scripts.main()
"""
QUICK_TO_NOTICE = {"RAY_health_check_period_ms": "500", "RAY_health_check_initial_delay_ms": "1000"}
SLOW_DOWN = b"<Error><Code>SlowDown</Code><Message>Please reduce your request rate.</Message></Error>"


class Line(socketserver.ThreadingTCPServer):
    """Passes bytes to the S3 server while its state is "up". Otherwise it is "down", or answers "503"."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, endpoint):
        super().__init__(("127.0.0.1", 0), None)
        self.target, self.state, self.written = ("127.0.0.1", urlsplit(endpoint).port), "up", []
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def finish_request(self, client, _):
        with suppress(OSError), socket.create_connection(self.target) as server, selectors.DefaultSelector() as ends:
            for own, other in ((client, server), (server, client)):
                own.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                ends.register(own, selectors.EVENT_READ, other)
            while True:
                for end, _ in ends.select():
                    if not (data := end.fileobj.recv(1 << 20)) or self.state == "down":
                        return
                    if self.state == "503":
                        head = b"HTTP/1.1 503 Slow Down\r\nConnection: close\r\nContent-Length: %d\r\n\r\n"
                        client.sendall(head % len(SLOW_DOWN) + SLOW_DOWN)
                        return
                    if put := re.match(rb"PUT (\S+) HTTP", data):
                        self.written.append(put[1].decode())
                    end.data.sendall(data)


class Node:
    """One CPU. In its view of the files, its own empty folder lies over the head's home, caches and temporary files."""

    def __init__(self, home, env, line):
        self.home, self.env, self.line = home, env | {"AWS_ENDPOINT_URL": line.url}, line
        self.folder = Path(tempfile.mkdtemp(prefix="node"))
        self.start()

    def start(self):
        command = [
            "unshare",
            "--mount",
            "sh",
            "-c",
            'mount --bind "$0" "$HOME" && cd "$HOME" && exec "$@"',
            self.folder,
        ]
        command += [sys.executable, "-c", JOIN, "start", "--block", f"--address={self.env['RAY_ADDRESS']}"]
        command += ["--num-cpus=1", "--num-gpus=0", "--object-store-memory=200000000"]
        command += ["--min-worker-port=0", "--max-worker-port=0", "--dashboard-agent-listen-port=0"]
        private = dict.fromkeys(("HOME", "TMPDIR", "XDG_CACHE_HOME", "HF_HOME"), str(self.home))
        self.process = psutil.Popen(
            command, env=self.env | private, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, start_new_session=True
        )
        said = []
        for line in self.process.stdout:
            said.append(line)
            if b"Ray runtime started" in line:
                return
        pytest.fail(b"".join(said).decode())

    def workers(self, title):
        found = []
        for process in self.process.children(recursive=True):
            with suppress(psutil.Error):
                found += [process] if " ".join(process.cmdline()).startswith(f"ray::{title}") else []
        return found

    def kill(self):
        for process in [self.process, *self.process.children(recursive=True)]:
            with suppress(psutil.Error):
                process.kill()
        self.process.wait()
        self.process.stdout.close()


@pytest.fixture(scope="session")
def line(bucket):
    return lambda: Line(os.environ["AWS_ENDPOINT_URL"])


@pytest.fixture(scope="module")
def small_disk(require, tmp_path_factory):
    folder = tmp_path_factory.mktemp("disk")
    mount = ["mount", "-t", "tmpfs", "-o", "size=256m", "tmpfs", folder]
    require(sys.platform == "linux" and not subprocess.run(mount).returncode, "Linux and the right to mount")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


@pytest.fixture(scope="module")
def nodes(start_head, line, small_disk):
    """The head has no CPUs, so all work is the workers'. `small_disk` is the one folder of theirs that all can see."""
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="ray")))
        access = stack.enter_context(start_head(cpus=0, env=QUICK_TO_NOTICE, home=home, dashboard=False))
        lines = [stack.enter_context(line()) for _ in range(3)]
        workers = []
        # The second gives up on S3 within seconds, so that an outage sometimes ends a run and sometimes does not.
        for own, patience in zip(lines[1:], ({}, {"AWS_MAX_ATTEMPTS": "4"}), strict=True):
            workers.append(node := Node(home, os.environ | access | patience, own))
            stack.callback(shutil.rmtree, node.folder)
            stack.callback(node.kill)
        env = os.environ | access | {"AWS_ENDPOINT_URL": lines[0].url, "TMPDIR": str(home)}
        yield SimpleNamespace(home=home, env=env, lines=lines, workers=workers)


@pytest.fixture(scope="module")
def one_node(bucket, sample, tiny_mt5, factsum, tmp_path_factory):
    """A recipe with its model and 1,000 rows on S3, and what a run on one node with no faults makes of them."""
    folder, chance = tmp_path_factory.mktemp("one-node"), random.Random(0)
    rows = [json.loads(line) for file in sorted(sample.glob("*.jsonl")) for line in file.read_text().splitlines()]
    for part in range(2):
        (Location.of(bucket) / f"faults/data/{part}.jsonl").write_json_lines(
            row
            | {"id": f"{part}-{number:03}", "claim": f"{row['claim']} Case {part}-{number}."}
            | {"report": f"{row['report']}\n{chance.choice(rows)['report']}"}
            | ({} if number % 3 else {"justification": ""})
            for number, row in enumerate(chance.choices(rows, k=500))
        )
    Location.of(tiny_mt5).copy_to(Location.of(bucket) / "faults/model")
    training = {"rows": 200, "epochs": 2, "batch_size": 8, "workers": 2, "checkpoint_minutes": 0.002}
    recipe = {
        "extract": {"vectors": "tfidf"},
        "prompt": {"source_tokens": 96, "target_tokens": 24},
        "train": {"model": f"{bucket}/faults/model", "precision": "fp32", **training},
        "decode": {"samples": 2, "precision": "fp32"},
        "writer": {"use": "always"},
        "check": {"model": None},
    }
    (folder / "recipe.yaml").write_text(yaml.safe_dump(recipe))
    arguments = [folder / "recipe.yaml", "--data", f"{bucket}/faults/data"]
    factsum("run", *arguments, "--out", f"{bucket}/faults/one-node")
    return SimpleNamespace(arguments=arguments, data=arguments[-1], out=Location.of(bucket) / "faults/one-node")
