import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import settings

ROOT = Path(__file__).parents[1]

# No test may ask the cloud metadata address for keys or a region, or use the developer's own cluster and bucket.
for name in list(os.environ):
    if name.startswith(("FACTSUM_", "RAY_", "AWS_ENDPOINT", "AWS_PROFILE")):
        del os.environ[name]
os.environ.update(
    AWS_EC2_METADATA_DISABLED="true",
    AWS_DEFAULT_REGION="us-east-1",
    AWS_ACCESS_KEY_ID="factsum-test-key",
    AWS_SECRET_ACCESS_KEY="factsum-test-secret",
)

# Ray reads these when it is imported, which any test may be the first to do.
os.environ.update(RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0", RAY_USAGE_STATS_ENABLED="0")

# So does Triton. Without a GPU it runs its kernels in NumPy; with one, fp32 products must not be rounded to tf32.
os.environ.update({"TRITON_F32_DEFAULT": "tf32x3"} if shutil.which("nvidia-smi") else {"TRITON_INTERPRET": "1"})

settings.register_profile("quick", derandomize=True, max_examples=50, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def require():
    """Skips the test when something outside the project is missing, but fails it in CI."""

    def check(found, what):
        if not found:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")
        return found

    return check


@pytest.fixture(scope="session")
def shared_data(require):
    folder = ROOT.parent / "shared" / "data"
    require(folder.is_dir(), "the real corpora in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def sample():
    return ROOT / "factsum_ray" / "sample"


@pytest.fixture(scope="session")
def factsum():
    """Runs the command as a user does, in a process of its own."""

    def run(*arguments, check=True, env=None, prefix=()):
        command = [*prefix, str(Path(sys.executable).with_name("factsum")), *map(str, arguments)]
        result = subprocess.run(command, capture_output=True, text=True, env=os.environ | (env or {}), timeout=600)
        assert not check or result.returncode == 0, result.stderr
        assert "Traceback" not in result.stderr, result.stderr
        return result

    return run


@pytest.fixture(scope="session")
def free_ports():
    def find(count):
        with ExitStack() as stack:
            sockets = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
            return [listener.getsockname()[1] for listener in sockets]

    return find


@pytest.fixture(scope="session")
def server():
    """Starts a command in a process group of its own, waits until `ready()` stops raising, and ends only that group."""

    @contextmanager
    def start(command, ready, log, env=None):
        with log.open("w") as output:
            process = subprocess.Popen(command, stdout=output, stderr=output, env=env, start_new_session=True)
        try:
            deadline = time.monotonic() + 120
            while True:
                try:
                    ready()
                    break
                except Exception:
                    assert process.poll() is None and time.monotonic() < deadline, log.read_text()
                    time.sleep(0.5)
            yield
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(5)
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)

    return start


@pytest.fixture(scope="session")
def bucket(require, server, free_ports, tmp_path_factory):
    """A bucket on a real S3 server on loopback, with the environment pointing at it."""
    import boto3
    from botocore.config import Config

    weed = require(shutil.which("weed"), "SeaweedFS's `weed` on PATH")
    folder, ports = tmp_path_factory.mktemp("seaweedfs"), free_ports(8)
    names = [f"-{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
    command = [weed, "server", "-s3", f"-dir={folder}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-volume.max=100"]
    command += ["-master.volumeSizeLimitMB=256", "-master.telemetry=false", "-s3.port.iceberg=0"]
    command += [f"{name}={port}" for name, port in zip(names, ports, strict=True)]
    endpoint = f"http://127.0.0.1:{ports[0]}"
    client = boto3.client("s3", endpoint_url=endpoint, config=Config(retries={"total_max_attempts": 1}))

    def ready():
        with suppress(client.exceptions.BucketAlreadyExists, client.exceptions.BucketAlreadyOwnedByYou):
            client.create_bucket(Bucket="factsum")
        client.put_object(Bucket="factsum", Key="ready", Body=b"yes")

    with server(command, ready, folder / "log"), patch.dict(os.environ, AWS_ENDPOINT_URL=endpoint):
        yield "s3://factsum"


@pytest.fixture(scope="session")
def english_tokenizer():
    from factsum_ray.seq2seq.models import load_tokenizer

    return load_tokenizer("google-t5/t5-small")
