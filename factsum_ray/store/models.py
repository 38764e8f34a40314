"""A model's files on this machine, whether it is named by a folder, an s3:// address or `hub-name[@commit]`."""

import hashlib
import os
from pathlib import Path

from filelock import FileLock

from factsum_ray.errors import FactsumError
from factsum_ray.store.location import Location

SMALL_FILES = ["*.json", "*.model", "vocab.txt", "merges.txt"]
# A repository may hold its weights in several formats. Only the first that it has is downloaded.
WEIGHTS = ("model*.safetensors", "pytorch_model*.bin")


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "factsum"


def model_folder(model: str) -> Path:
    """Returns the model's local folder. It is downloaded only if this machine's cache lacks it."""
    if "://" in model:
        return _fetch_from_s3(Location.of(model))
    return Path(model).expanduser() if _is_folder(model) else _fetch_from_hub(model)


def model_revision(model: str) -> str:
    """Returns the commit of a model from the hub, or a hash of the files of any other model."""
    folder = model_folder(model)
    if folder.parent.name == "snapshots":
        return folder.name
    digests = "".join(file.digest() for file in Location.of(folder).files() if "/." not in file.uri[len(str(folder)) :])
    return hashlib.sha256(digests.encode()).hexdigest()[:40]


def pinned(model: str) -> str:
    """Returns a name that means the same files on every node, and on any later day."""
    if "://" in model or _is_folder(model):
        return Location.of(model).uri
    return f"{model.partition('@')[0]}@{model_revision(model)}"


def _is_folder(model: str) -> bool:
    return os.path.isdir(os.path.expanduser(model))  # noqa: PTH111, PTH112 (pathlib raises on odd names)


def _fetch_from_hub(model: str) -> Path:
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils import disable_progress_bars

    name, _, revision = model.partition("@")
    cause: object = "it has no weights"
    for cached in (True, False):
        for weights in WEIGHTS:
            patterns = [*SMALL_FILES, weights, f"*_Dense/{weights}"]
            try:
                with disable_progress_bars():
                    found = snapshot_download(
                        name, revision=revision or None, allow_patterns=patterns, local_files_only=cached
                    )
            except (OSError, ValueError) as error:
                cause = str(error).strip().splitlines()[0]
                break
            if any(Path(found).glob(weights)):
                return Path(found)
    raise FactsumError(f"'{model}' is neither a folder nor a model that Hugging Face serves: {cause}")


def _fetch_from_s3(source: Location) -> Path:
    listing = [(info.path, info.size, info.mtime_ns) for info in source.file_details().values()]
    if not listing or not source.is_folder():
        raise FactsumError(f"{source}: no such model")
    folder = cache_folder() / "models" / hashlib.sha256(repr(listing).encode()).hexdigest()[:24]
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if not (complete := folder.with_suffix(".complete")).exists():
            source.copy_to(Location.of(folder))
            complete.touch()
    return folder
