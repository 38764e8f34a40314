"""A path on disk or in S3, with the few operations that the product needs."""

import hashlib
import json
import os
import posixpath
import shutil
import tempfile
import uuid
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.fs

from factsum_ray.errors import FactsumError
from factsum_ray.store.parquet import open_parquet, to_parquet

if TYPE_CHECKING:
    from factsum_ray.store.s3 import Bucket

S3 = "s3://"
S3_ATTEMPTS = 25  # for each request, up to 20 seconds apart, so that work survives an outage of a few minutes
CHUNK_BYTES = 8 << 20


@dataclass(frozen=True, order=True)
class Location:
    """Holds only an address, so no keys are sent to workers with it. Each process reads its AWS settings itself."""

    uri: str

    @classmethod
    def of(cls, path: "str | os.PathLike[str]") -> "Location":
        text = os.fspath(path)
        if text.startswith(S3):
            if ":" in text.removeprefix(S3).partition("/")[0] and "@" in text:
                raise FactsumError(f"{text}: give keys in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, not the address")
            return cls(text.rstrip("/"))
        if "://" in text:
            raise FactsumError(f"{text}: only local paths and s3:// addresses are supported")
        return cls(str(Path(text).expanduser().absolute()))

    @classmethod
    def for_results(cls, path: "str | os.PathLike[str]") -> "Location":
        """Returns the folder, after checking that it can be written and that Ray will not delete it."""
        folder = cls.of(path)
        if "/runtime_resources/working_dir_files/" in folder.uri:
            raise FactsumError(
                f"{path} is inside the job's temporary copy, which Ray deletes: give an absolute or s3:// path"
            )
        probe = folder / f".writable-{uuid.uuid4().hex}"
        try:
            probe.write_bytes(b"")
            probe.delete()
        except OSError as error:
            raise FactsumError(f"cannot write to {folder}: {error}") from None
        return folder

    def __str__(self) -> str:
        return self.uri

    def __truediv__(self, name: str) -> "Location":
        # A name may come from a manifest or a listing that someone else wrote.
        if name.startswith("/") or ".." in name.split("/"):
            raise FactsumError(f"{self}: the name '{name}' leads out of this folder")
        return Location(posixpath.join(self.uri, name))

    @property
    def is_remote(self) -> bool:
        return self.uri.startswith(S3)

    @property
    def path(self) -> str:
        """The address without `s3://`, as pyarrow takes it."""
        return self.uri.removeprefix(S3)

    @property
    def name(self) -> str:
        return posixpath.basename(self.uri)

    @property
    def parent(self) -> "Location":
        return Location(posixpath.dirname(self.uri))

    @property
    def filesystem(self) -> pyarrow.fs.FileSystem:
        """Do not keep it: an assumed role's keys expire, and only a new one has the renewed keys."""
        return self._bucket().filesystem() if self.is_remote else pyarrow.fs.LocalFileSystem()

    def exists(self) -> bool:
        return bool(self._info().type != pyarrow.fs.FileType.NotFound)

    def is_folder(self) -> bool:
        return bool(self._info().type == pyarrow.fs.FileType.Directory)

    def files(self) -> dict["Location", int]:
        """Returns this file, or every file below this folder, in order, each with its size in bytes."""
        return {file: info.size for file, info in self.file_details().items()}

    def file_details(self) -> dict["Location", pyarrow.fs.FileInfo]:
        info = self._info()
        if info.is_file:
            return {self: info}
        found = self.filesystem.get_file_info(pyarrow.fs.FileSelector(self.path, allow_not_found=True, recursive=True))
        return {self._sibling(info.path): info for info in sorted(found, key=lambda info: info.path) if info.is_file}

    def children(self) -> list["Location"]:
        found = self.filesystem.get_file_info(pyarrow.fs.FileSelector(self.path, allow_not_found=True))
        return sorted(self._sibling(info.path) for info in found)

    def open(self) -> pa.NativeFile:
        """Returns a seekable file of the bytes as stored, without decompressing them."""
        return self._bucket().open(self.path) if self.is_remote else self.filesystem.open_input_file(self.path)

    def read_bytes(self) -> bytes:
        with self.open() as file:
            return bytes(file.read())

    def write_bytes(self, content: bytes | pa.Buffer) -> None:
        self.write_chunks([content])

    def write_chunks(self, chunks: Iterable[bytes | pa.Buffer]) -> None:
        """Writes atomically: a reader never sees half a file, and writing it twice does no harm."""
        if self.is_remote:
            # Gathered first, because closing a stream completes its upload even after an error.
            with tempfile.SpooledTemporaryFile(64 << 20) as gathered:
                gathered.writelines(chunks)
                gathered.seek(0)
                with self.filesystem.open_output_stream(self.path, compression=None) as stream:
                    shutil.copyfileobj(gathered, stream, CHUNK_BYTES)
            return
        target = Path(self.path)
        if target.exists() and not target.is_file() and not target.is_dir():  # a pipe, or /dev/stdout
            with target.open("wb") as device:
                device.writelines(chunks)
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        partial = target.with_name(f".{target.name}.{uuid.uuid4().hex}")
        try:
            with partial.open("wb") as file:
                file.writelines(chunks)
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)

    def read_version(self) -> tuple[bytes, str | None]:
        """Returns the content and a tag for `swap`, or no bytes and None if there is no such file."""
        if self.is_remote:
            return self._bucket().get_tagged(self.path)
        try:
            content = self.read_bytes()
        except FileNotFoundError:
            return b"", None
        return content, hashlib.sha256(content).hexdigest()

    def swap(self, content: bytes, tag: str | None) -> bool:
        """Writes only if the file is still as `read_version` found it. Returns whether it now holds `content`."""
        if self.is_remote:
            # If the reply to a successful write is lost, the retry is refused, so look at what is there.
            return self._bucket().put_if(self.path, content, tag) or self.read_version()[0] == content
        from filelock import FileLock

        Path(self.parent.path).mkdir(parents=True, exist_ok=True)
        with FileLock((self.parent / ".lock").path):  # the system frees it when its holder dies
            found, found_tag = self.read_version()
            if found_tag == tag:
                self.write_bytes(content)
            return found_tag == tag or found == content

    def require_swaps(self) -> None:
        """Raises if `swap` would not be safe in this folder. `swap` checks too; call this to fail before any work."""
        if self.is_remote:
            self._bucket().require_conditional_writes(self.path)

    def chunks(self) -> Iterator[bytes]:
        with self.open() as file:
            yield from iter(lambda: file.read(CHUNK_BYTES), b"")

    def digest(self) -> str:
        digest = hashlib.sha256()
        for chunk in self.chunks():
            digest.update(chunk)
        return digest.hexdigest()

    def copy_to(self, target: "Location") -> None:
        """Copies this file, or everything in this folder."""
        for file in self.files():
            (target if file == self else target / file.uri.removeprefix(f"{self}/")).write_chunks(file.chunks())

    def delete(self) -> None:
        """Deletes this file or folder, if it exists."""
        if self.is_folder():
            self.filesystem.delete_dir(self.path)
        elif self.exists():
            self.filesystem.delete_file(self.path)

    def read_json(self) -> Any:
        return json.loads(self.read_bytes())

    def write_json(self, value: Any) -> None:
        self.write_bytes(json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False).encode() + b"\n")

    def write_json_lines(self, rows: Iterable[Any]) -> None:
        self.write_chunks(map(json_line, rows))

    def read_json_lines(self) -> list[Any]:
        return list(map(json.loads, self.read_bytes().splitlines()))

    def read_table(self, columns: list[str] | None = None) -> pa.Table:
        with self.open() as file:
            return open_parquet(file, self.uri).read(columns)

    def is_whole_table(self) -> bool:
        """Returns False for a truncated Parquet file, which lacks the index at its end."""
        with self.open() as file:
            try:
                open_parquet(file, self.uri)
            except pa.ArrowInvalid:
                return False
        return True

    def write_table(self, table: pa.Table) -> None:
        self.write_bytes(to_parquet(table))

    def _bucket(self) -> "Bucket":
        from factsum_ray.store.s3 import connect  # boto3 is slow to import

        return connect(self.path.partition("/")[0], S3_ATTEMPTS)

    def _info(self) -> pyarrow.fs.FileInfo:
        return self.filesystem.get_file_info(self.path)

    def _sibling(self, path: str) -> "Location":
        return Location(S3 + path if self.is_remote else path)


def json_line(row: Any) -> bytes:
    return json.dumps(row, ensure_ascii=False, allow_nan=False).encode(errors="replace") + b"\n"
