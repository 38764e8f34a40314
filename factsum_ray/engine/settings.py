"""Changes to process-wide settings that are undone afterwards, since the process may be the user's own."""

import logging
import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def environment(**variables: str) -> Iterator[None]:
    """Sets these variables. Afterwards the whole environment is as before, whatever else changed it."""
    before = dict(os.environ)
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in os.environ.keys() - before.keys():
            del os.environ[name]
        os.environ.update({name: value for name, value in before.items() if os.environ.get(name) != value})


@contextmanager
def attribute(owner: Any, name: str, value: Any) -> Iterator[None]:
    before = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, before)


@contextmanager
def log_level(name: str, level: int) -> Iterator[None]:
    """Sets a logger's level, and afterwards puts back that and the formats, which `ray.init` replaces."""
    logger = logging.getLogger(name)
    before, formatters = logger.level, {handler: handler.formatter for handler in logger.handlers}
    logger.setLevel(level)
    try:
        yield
    finally:
        logger.setLevel(before)
        for handler, formatter in formatters.items():
            handler.setFormatter(formatter)


@contextmanager
def kept_signal(number: signal.Signals) -> Iterator[None]:
    before = signal.getsignal(number)
    try:
        yield
    finally:
        if before is not None and threading.current_thread() is threading.main_thread():
            signal.signal(number, before)
