"""Training curves as TensorBoard events, on disk or S3.

An S3 object cannot be appended to, so new points go into a new small file now and then. When training starts, resumes
or ends, all files are replaced by one, which also drops the points of steps that a failure undid.
"""

import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from tensorboardX import RecordWriter
from tensorboardX.proto.event_pb2 import Event
from tensorboardX.summary import scalar

from factsum_ray.store.location import Location

SECONDS_BETWEEN_FILES = 30

Point = tuple[float, int, dict[str, float]]  # the time, the step, and a value for each of some curves


class Curves:
    def __init__(self, folder: Location) -> None:
        self.folder, self.written, self.last_write = folder, 0, -float("inf")

    def update(self, points: Sequence[Point]) -> None:
        """Writes the points that are new, unless the last write was a moment ago."""
        if time.monotonic() - self.last_write >= SECONDS_BETWEEN_FILES:
            with suppress(OSError):  # training outlasts an outage, and the next write has these points too
                if self.written:
                    self._write(points, self.written)
                else:
                    self.replace(points)
            self.last_write = time.monotonic()

    def replace(self, points: Sequence[Point]) -> None:
        """Leaves one file, with all the points."""
        earlier = self.folder.children()
        self._write(points, 0)
        for file in earlier:
            file.delete()

    def _write(self, points: Sequence[Point], first: int) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            # TensorBoard reads the files in the order of their names.
            file = Path(scratch, f"events.out.tfevents.{time.time():.6f}")
            records = RecordWriter(str(file))
            records.write(Event(wall_time=time.time(), file_version="brain.Event:2").SerializeToString())
            for moment, step, values in points[first:]:
                for name, value in values.items():
                    records.write(Event(wall_time=moment, step=step, summary=scalar(name, value)).SerializeToString())
            records.close()
            Location.of(scratch).copy_to(self.folder)
        self.written = len(points)
