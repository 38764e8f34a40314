"""The Ray cluster that a job works on: the one it was submitted to, or a private one that stays on this machine."""

import logging
import os
import platform
import secrets
import signal
import sys
import tempfile
import threading
import uuid
import warnings
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from factsum_ray import progress
from factsum_ray.engine.autoscaling import Autoscaler
from factsum_ray.engine.capacity import Capacity, Need
from factsum_ray.engine.settings import attribute, environment, kept_signal, log_level
from factsum_ray.errors import FactsumError
from factsum_ray.store.location import S3_ATTEMPTS, Location

ATTEMPTS = 3  # the job stops if workers die this many times in a row without finishing anything
STAY_LOCAL = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on every system, this makes Ray listen on loopback
    "RAY_USAGE_STATS_ENABLED": "0",
    "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
    "NCCL_SOCKET_IFNAME": "lo",
}
KEPT_FROM_HOME = (".aws", ".cache", ".config", ".local", ".triton")


class Cluster(ExitStack):
    """Connects when first used, so that a job with nothing to do never starts Ray."""

    def __init__(self) -> None:
        super().__init__()
        self.lock = threading.RLock()
        self._autoscaler: Autoscaler | None = None
        self._stopped = False
        self.shared: list[Location] = []  # on the driver's disk, where every worker must find them too
        self.diagnoses: dict[str, dict[str, Any]] = {}  # of each kind of node that has been tried
        self.variables: dict[str, str] = {}  # of the environment, for workers

    def share(self, out: Location, *inputs: Location) -> None:
        """Has workers check that they see these places. A local path may mean another disk on each node."""
        self.shared += [file for file in inputs if not file.is_remote]
        if not out.is_remote:
            self.shared.append(probe := out / f".shared-{uuid.uuid4().hex}")
            probe.write_bytes(b"")
            self.callback(probe.delete)

    def stop(self) -> None:
        """Ends the work in every thread: at its next shard, or within a second if it trains or waits."""
        self._stopped = True

    def require_running(self) -> None:
        if self._stopped:
            raise FactsumError("the job was stopped")

    def connect(self) -> Capacity:
        return self._connected().capacity()

    def wait_for(self, need: Need) -> None:
        self._connected().wait_for(need, self.require_running)

    def _connected(self) -> Autoscaler:
        self.require_running()
        with self.lock:
            if self._autoscaler is None:
                self._start()
                self._autoscaler = Autoscaler()
        return self._autoscaler

    def _start(self) -> None:
        import ray
        import ray.data
        import ray.train  # the imports set their loggers up, so they come before the levels

        level = logging.INFO if progress.verbose else logging.CRITICAL
        for logger in ("ray", "ray.data", "ray.train"):
            self.enter_context(log_level(logger, level))
        self.enter_context(warnings.catch_warnings(action="ignore"))  # Ray's are about its own future
        if ray.is_initialized():
            return
        address, options = ray_address(), {"log_to_driver": progress.verbose, "logging_level": level}
        token = {"RAY_AUTH_TOKEN": os.environ.get("RAY_AUTH_TOKEN") or secrets.token_hex(32)}
        self.enter_context(environment(**({} if address else STAY_LOCAL | token)))
        self.enter_context(kept_signal(signal.SIGTERM))
        _forget_token()
        self.callback(_forget_token)
        try:
            if address:
                ray.init(address, **options)
            else:
                self.enter_context(_on_loopback())
                with self._private_home():
                    ray.init("local", include_dashboard=False, **options)
        except ConnectionError as error:
            raise FactsumError(f"cannot reach the Ray cluster at RAY_ADDRESS={address}: {error}") from None
        self.callback(ray.shutdown)

    @contextmanager
    def _private_home(self) -> Iterator[None]:
        """Sets HOME to a folder whose file names the provider. Else Ray's head asks the cloud's metadata address."""
        home = Path.home()
        private = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="factsum-ray-")))
        (private / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        for name in KEPT_FROM_HOME:
            if (home / name).exists():
                (private / name).symlink_to(home / name)
        with environment(HOME=str(private), XDG_CACHE_HOME=os.environ.get("XDG_CACHE_HOME") or str(home / ".cache")):
            yield


def _on_loopback() -> AbstractContextManager[None]:
    """Keeps this process's Ray on loopback. Ray read the variable for that when it was imported."""
    with suppress(ImportError):
        from ray._private import ray_constants

        if hasattr(ray_constants, "ENABLE_RAY_CLUSTER"):
            return attribute(ray_constants, "ENABLE_RAY_CLUSTER", False)
    raise FactsumError("this version of Ray cannot be kept on loopback: install Ray 2.61, or set RAY_ADDRESS")


def _forget_token() -> None:
    """Clears Ray's cached token, which may be another cluster's. The call is private, and skipped if it is gone."""
    import ray

    with suppress(AttributeError):
        ray._raylet.AuthenticationTokenLoader.instance().reset_cache()


def ray_address() -> str | None:
    """The cluster that this process was given, as a submitted job is. With none, Ray would start a private one."""
    address = os.environ.get("RAY_ADDRESS", "local")
    return None if address == "local" else address


def require_shared(files: Iterable[Location]) -> None:
    """Fails if this worker cannot see the files in `Cluster.shared`."""
    for file in files:
        if not file.exists():
            raise FactsumError(
                f"the node {platform.node()} does not share the driver's {file.parent}: "
                "with several nodes, keep data and results on s3:// or on a disk that all of them mount"
            )


def worker_environment(variables: dict[str, str]) -> AbstractContextManager[None]:
    """Sets `Cluster.variables` in a worker. It retries even its first S3 request, since the address is right."""
    return environment(**variables, AWS_MAX_ATTEMPTS=os.environ.get("AWS_MAX_ATTEMPTS") or str(S3_ATTEMPTS))
