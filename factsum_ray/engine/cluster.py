"""The Ray cluster that a run works on: the one it was submitted to, or a private one that stays on this machine."""

import logging
import os
import platform
import secrets
import sys
import tempfile
import threading
import uuid
import warnings
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

from factsum_ray.engine.autoscaling import Autoscaler
from factsum_ray.engine.capacity import Capacity, Need
from factsum_ray.errors import FactsumError
from factsum_ray.store.location import S3_ATTEMPTS, Location

ATTEMPTS = 3  # in a row in which workers die and finish nothing
STAY_LOCAL = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on every system, this makes Ray listen on loopback
    "RAY_USAGE_STATS_ENABLED": "0",
    "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
    "NCCL_SOCKET_IFNAME": "lo",
}
KEPT_FROM_HOME = (".aws", ".cache", ".config", ".local", ".triton")


class Cluster(ExitStack):
    """Connects when first used, so that a run with nothing to do never starts Ray."""

    def __init__(self) -> None:
        super().__init__()
        self._lock = threading.Lock()
        self._connected = self._stopped = False
        self.shared: list[Location] = []  # on the driver's disk, where every worker must find them too

    def share(self, out: Location, *inputs: Location) -> None:
        """A local path may mean another disk on each node, where results would be lost."""
        self.shared += [file for file in inputs if not file.is_remote]
        if not out.is_remote:
            self.shared.append(probe := out / f".shared-{uuid.uuid4().hex}")
            probe.write_bytes(b"")
            self.callback(probe.delete)

    def stop(self) -> None:
        """Has the work in every thread end at its next shard, or within a second if it trains or waits."""
        self._stopped = True

    def require_running(self) -> None:
        if self._stopped:
            raise FactsumError("the job was stopped")

    def connect(self) -> Capacity:
        self.require_running()
        with self._lock:
            if not self._connected:
                self._start()
                self._autoscaler = Autoscaler()
                self._connected = True
        return self._autoscaler.capacity()

    def wait_for(self, need: Need) -> None:
        self.connect()
        self._autoscaler.wait_for(need, self.require_running)

    def _start(self) -> None:
        running = "ray" in sys.modules and sys.modules["ray"].is_initialized()
        address = ray_address()
        options: dict[str, Any] = {}
        if not running and address is None:
            self.enter_context(patch.dict(os.environ, STAY_LOCAL))
            os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex(32))
            options = {"include_dashboard": False}
        import ray
        import ray.data

        if not running:
            # Ray remembers the first token that it sees, which may be an earlier cluster's.
            ray._raylet.AuthenticationTokenLoader.instance().reset_cache()
            with self._private_home() if options else ExitStack():
                try:
                    ray.init(
                        "local" if options else address, log_to_driver=False, logging_level=logging.ERROR, **options
                    )
                except ConnectionError as error:
                    raise FactsumError(f"cannot reach the Ray cluster at RAY_ADDRESS={address}: {error}") from None
            self.callback(ray.shutdown)
        self.enter_context(warnings.catch_warnings(action="ignore"))  # Ray's are about its own future
        context = ray.data.DataContext.get_current()
        context.enable_progress_bars = context.print_on_execution_start = False
        logging.getLogger("ray.data").setLevel(logging.CRITICAL)

    @contextmanager
    def _private_home(self) -> Iterator[None]:
        """A head asks the cloud's metadata address who its provider is, unless a file in its home folder says."""
        own = Path.home()
        private = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="factsum-ray-")))
        (private / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        for name in KEPT_FROM_HOME:
            if (own / name).exists():
                (private / name).symlink_to(own / name)
        # Ray reads the setting when it is imported, which a notebook may have done already.
        self.enter_context(patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False))
        caches = {"XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME") or str(own / ".cache")}
        with patch.dict(os.environ, {"HOME": str(private), **caches}):
            yield


def ray_address() -> str | None:
    """The cluster that this process was given, as a submitted job is. With none, Ray would start a private one."""
    address = os.environ.get("RAY_ADDRESS", "local")
    return None if address == "local" else address


def require_shared(files: Iterable[Location]) -> None:
    """For a worker, with `Cluster.shared`."""
    for file in files:
        if not file.exists():
            raise FactsumError(
                f"the node {platform.node()} does not share the driver's {file.parent}: "
                "with several nodes, keep data and results on s3:// or on a disk that all of them mount"
            )


def outlast_outages() -> None:
    """For a worker. The driver has reached the bucket already, so silence at the first request is only an outage."""
    os.environ.setdefault("AWS_MAX_ATTEMPTS", str(S3_ATTEMPTS))
