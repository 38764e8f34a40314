"""Progress and messages on standard error: a bar in a terminal, and a line now and then in a log."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn

SECONDS_BETWEEN_LINES = 30

_console = Console(stderr=True, highlight=False, markup=False, soft_wrap=True)
_bars = Progress(
    SpinnerColumn(),
    TextColumn("{task.description}"),
    BarColumn(20),
    TextColumn("{task.fields[status]}"),
    console=_console,
    transient=True,
    redirect_stdout=False,
    disable=not _console.is_terminal,
)
_lock = threading.Lock()


verbose = False
said_once: list[str] = []
listeners: list[Callable[[str], None]] = []  # get every line, whether it is shown or not


def say(message: str, shown: bool = True) -> None:
    if shown:
        _console.print(message)
    for listener in listeners:
        listener(message)


def detail(message: str) -> None:
    """A line for the log, which is shown only with `--verbose`."""
    say(message, shown=verbose)


def say_once(message: str) -> None:
    """Says this unless the process has before. The engine passes what a worker says this way on to the driver."""
    if message not in said_once:
        said_once.append(message)
        say(message)


class Meter:
    def __init__(self, label: str, total: int | None, unit: str) -> None:
        self.label, self.total, self.unit = label, total, unit
        self.started = self.last_line = time.monotonic()
        self.done = self.skipped = 0
        self.task = _bars.add_task(label, total=None, status="")

    def restart(self, done: int, total: int) -> None:
        """Measures the rate from here on, as after start-up or when resuming."""
        self.started, self.skipped, self.total = time.monotonic(), done, total
        self.last_line = self.started

    def advance(self, count: int) -> None:
        self.update(self.done + count)

    def update(self, done: int, note: str = "") -> None:
        self.done, now = done, time.monotonic()
        rate = (done - self.skipped) / max(now - self.started, 1e-9)
        parts = [
            f"{done:,}{f'/{self.total:,}' if self.total else ''} {self.unit}",
            f"{rate:,.{1 if rate > 1 else 2}f}/s",
        ]
        if self.total and rate:
            parts.append(f"{timedelta(seconds=round((self.total - done) / rate))} left")
        status = ", ".join(filter(None, [*parts, note]))
        _bars.update(self.task, completed=done, total=self.total, status=status)
        if now - self.last_line >= SECONDS_BETWEEN_LINES:
            self.last_line = now
            say(f"{self.label}: {status}", shown=_bars.disable)


@contextmanager
def meter(label: str, total: int | None = None, unit: str = "rows") -> Iterator[Meter]:
    with _lock:
        started = Meter(label, total, unit)
        _bars.start()
    try:
        yield started
    finally:
        with _lock:
            _bars.remove_task(started.task)
            if not _bars.tasks and not _bars.disable:
                _bars.stop()
