"""CUDA graphs: record thousands of small kernels once, then launch them all with one call."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch


class Recorder:
    """Records graphs that never run at the same time, so that they share one pool of memory."""

    def __init__(self) -> None:
        self.stream = torch.cuda.Stream()
        self.pool = torch.cuda.graph_pool_handle()
        self.graphs: list[torch.cuda.CUDAGraph] = []  # a pool lives only as long as one of its graphs

    def rehearse(self, work: Callable[[], object]) -> None:
        """Runs `work` for real, so that kernels are compiled and libraries are set up before any recording."""
        with self._side_stream():
            work()
        torch.cuda.empty_cache()  # while it records, the allocator cannot give up cached memory to make room

    def record(self, work: Callable[[], object]) -> Callable[[], None]:
        """A function that does `work` on the same tensors. Recording itself runs nothing."""
        graph = torch.cuda.CUDAGraph()
        # Unlike `torch.cuda.graph`, this neither waits for the GPU nor empties the allocator's cache.
        with self._side_stream():
            graph.capture_begin(self.pool, capture_error_mode="thread_local")
            try:
                work()
            finally:
                graph.capture_end()
        self.graphs.append(graph)
        return graph.replay

    @contextmanager
    def _side_stream(self) -> Iterator[None]:
        self.stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self.stream):
            yield
        torch.cuda.current_stream().wait_stream(self.stream)


RECORDERS = {"cuda": Recorder}  # by the device's type


def recorder_for(device: torch.device) -> Recorder | None:
    """A new recorder, or None where the device has no graphs."""
    return RECORDERS[device.type]() if device.type in RECORDERS else None
