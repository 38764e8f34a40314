"""Keeps transformers quiet while we call it, and no longer."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_lock = threading.RLock()  # or one thread could restore the settings that another had changed


@contextmanager
def quietly() -> Iterator[None]:
    """Hides transformers' warnings and progress bars, and puts the user's settings back afterwards."""
    from transformers.utils.logging import get_logger, set_tqdm_hook

    with _lock:
        logger = get_logger()
        level = logger.level
        hook = set_tqdm_hook(lambda bar, arguments, options: bar(*arguments, **options | {"disable": True}))
        logger.setLevel(logging.ERROR)
        try:
            yield
        finally:
            logger.setLevel(level)
            set_tqdm_hook(hook)
