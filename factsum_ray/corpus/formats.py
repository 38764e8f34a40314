"""A file's rows as they stand, whatever its format."""

import gzip
import hashlib
import io
import re
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import islice
from typing import IO, Any

import chardet
import pyarrow as pa

from factsum_ray.corpus import inputs
from factsum_ray.corpus.arrow import BATCH_ROWS, arrow_file_rows, arrow_rows, in_split
from factsum_ray.corpus.cleaning import composed
from factsum_ray.corpus.columns import HEADER_NAMES, USUAL_NAMES, Cells, column_name, is_our_output
from factsum_ray.corpus.delimited import LINE_TOO_LONG, bounded_lines, delimited_rows, is_header
from factsum_ray.corpus.documents import DECODER, document_rows, json_fault
from factsum_ray.corpus.record import (
    BROKEN_ROW,
    MAX_CHARACTERS,
    MAX_STORED_CHARACTERS,
    MAX_UNPACKED_BYTES,
    TOO_LONG,
    SetAside,
)
from factsum_ray.corpus.tables import Row, sheet_rows
from factsum_ray.errors import FactsumError
from factsum_ray.store.location import Location
from factsum_ray.store.parquet import open_parquet

_BUFFER_BYTES = 1 << 20
_SAMPLE_BYTES = 200_000
_LONGEST_HEADER = 2_000  # characters
_ENCODINGS = (
    "utf-8",
    "utf-8-sig",
    "utf-16",
    "utf-16-le",
    "utf-16-be",
    "utf-32",
    "cp1250",
    "cp1252",
    "iso-8859-2",
    "mac-roman",
)
_OPENS_DOCUMENT = re.compile(r"\[\s*\{|\{\n\"")


def read_rows(file: Location, more_names: Collection[str] = ()) -> Iterator[Row | SetAside]:
    """Each row with its number, uncleaned, under column names in lower case with underscores.

    A table's header is found by the usual column names and by `more_names`.
    """
    names = HEADER_NAMES.union(more_names)
    try:
        match inputs.file_format(file.name):
            case inputs.JSON | inputs.JSON_LINES:
                yield from _json(file)
            case inputs.PARQUET:
                yield from _parquet(file)
            case inputs.ARROW:
                with _open_bytes(file) as stream:
                    yield from numbered_rows(
                        in_split(arrow_file_rows(stream, file.uri), inputs.saved_split(file)), file.uri
                    )
            case inputs.DELIMITED:
                with open_text(file) as text:
                    yield from _delimited(text, file, names)
            case inputs.SPREADSHEET:
                from factsum_ray.corpus.workbooks import read_sheets

                yield from sheet_rows(read_sheets(_unpacked_bytes(file), file.uri), file.uri, names)
            case inputs.TEXT:
                yield from _text_file(file, names)
            case inputs.PAGE:
                from factsum_ray.corpus.pages.saved import saved_rows  # its parsers are slow to import

                with _open_bytes(file) as stream:
                    yield from saved_rows(stream, file.uri)
            case _:
                raise FactsumError(f"{file}: a data file's name ends in {inputs.KNOWN_ENDINGS}")
    except (OSError, EOFError, zlib.error, UnicodeError, OverflowError, pa.ArrowException) as error:
        raise FactsumError(f"{file}: cannot be read: {error}") from error


@contextmanager
def _open_bytes(file: Location) -> Iterator[IO[bytes]]:
    with file.open() as raw:
        stream: Any = io.BufferedReader(raw, _BUFFER_BYTES)
        yield gzip.GzipFile(fileobj=stream) if stream.peek(2).startswith(b"\x1f\x8b") else stream  # type: ignore[misc]


@contextmanager
def open_text(file: Location) -> Iterator[IO[str]]:
    with _open_bytes(file) as stream:
        sample = stream.read(_SAMPLE_BYTES)
        while sample.isascii() and (more := stream.read(_SAMPLE_BYTES)):  # ASCII says nothing of what follows it
            sample = more
        # A few broken bytes must not make UTF-8 look like another encoding: only their lines are set aside.
        intact = sample.decode(errors="ignore")
        if len(intact.encode()) - len(intact) > 4 * (len(sample) - len(intact.encode())):
            sample = intact.encode()
        encoding = chardet.detect(sample, include_encodings=_ENCODINGS, no_match_encoding="utf-8")["encoding"]
        if encoding is None:
            raise FactsumError(f"{file}: this is not a text file")
        stream.seek(0)
        yield io.TextIOWrapper(stream, encoding, errors="surrogateescape", newline="")


def _require_fits_memory(file: Location) -> None:
    """Refuses a small file that would fill the memory when unpacked."""
    with _open_bytes(file) as stream:
        if isinstance(stream, gzip.GzipFile) and stream.seek(MAX_UNPACKED_BYTES + 1) > MAX_UNPACKED_BYTES:
            raise FactsumError(f"{file}: it unpacks to over {MAX_UNPACKED_BYTES:,} bytes; unpack it, or use JSON Lines")


def _unpacked_bytes(file: Location) -> bytes:
    _require_fits_memory(file)
    with _open_bytes(file) as stream:
        return stream.read()


def _delimited(text: IO[str], file: Location, names: Collection[str]) -> Iterator[Row | SetAside]:
    return (_if_decoded(row, file) for row in delimited_rows(text, file.uri, names))


def _if_decoded(row: Row | SetAside, file: Location) -> Row | SetAside:
    return row if isinstance(row, SetAside) else _undecoded(row[1].values(), file, row[0]) or row


def _undecoded(texts: Iterable[str], file: Location, number: int) -> SetAside | None:
    try:
        "".join(texts).encode()
    except UnicodeEncodeError:
        return SetAside(file.uri, number, BROKEN_ROW, "it has bytes that are not in the file's encoding")
    return None


def _json(file: Location) -> Iterator[Row | SetAside]:
    """The rows of JSON Lines or of a JSON document. The first lines tell which it is, as endings are often wrong."""
    with open_text(file) as text:
        top = "\n".join(islice(filter(None, map(str.strip, bounded_lines(text))), 2))
        text.seek(0)
        is_lines = inputs.file_format(file.name) == inputs.JSON_LINES or not top or "}\n{" in top
        if is_lines and not _OPENS_DOCUMENT.match(top):
            yield from _json_lines(text, file)
        else:
            _require_fits_memory(file)
            yield from _json_document(text.read(), file)


def _json_lines(text: IO[str], file: Location) -> Iterator[Row | SetAside]:
    for number, line in enumerate(bounded_lines(text), 1):
        if len(line) > MAX_STORED_CHARACTERS:
            yield SetAside(file.uri, number, TOO_LONG, LINE_TOO_LONG)
        # Joined files keep their byte order marks, and lines cut from an array their commas.
        elif line := line.strip().lstrip("\ufeff").removesuffix(","):
            try:
                yield _undecoded([line], file, number) or _as_row(DECODER.decode(line), file.uri, number)
            except (ValueError, RecursionError) as error:
                yield SetAside(file.uri, number, BROKEN_ROW, f"not JSON: {getattr(error, 'msg', json_fault(error))}")


def _json_document(content: str, file: Location) -> Iterator[Row | SetAside]:
    if undecoded := _undecoded([content], file, 1):
        raise FactsumError(f"{file}: {undecoded.detail}")
    yield from numbered_rows(document_rows(content, file.uri), file.uri)


def numbered_rows(rows: Iterable[Any], file: str) -> Iterator[Row | SetAside]:
    """Mappings as `read_rows` gives them."""
    return (_as_row(row, file, number) for number, row in enumerate(rows, 1))


def _as_row(row: Any, file: str, number: int) -> Row | SetAside:
    if not isinstance(row, Mapping):
        return SetAside(file, number, BROKEN_ROW, "not a JSON object or a mapping")
    cells = Cells(row)
    for name, value in row.items() if len(cells) < len(row) and not is_our_output(row) else ():
        if (spelt := column_name(str(name))) in USUAL_NAMES["report"] and value and value != cells[spelt]:
            return SetAside(file, number, BROKEN_ROW, f"two columns are called '{spelt}'")
    return number, cells


def _parquet(file: Location) -> Iterator[Row | SetAside]:
    with _open_bytes(file) as stream:
        # Parquet is read from its end, and gzip only from its start.
        source = pa.BufferReader(_unpacked_bytes(file)) if isinstance(stream, gzip.GzipFile) else stream
        parquet = open_parquet(source, file.uri, buffer_size=_BUFFER_BYTES, pre_buffer=False)
        yield from numbered_rows(arrow_rows(parquet.iter_batches(BATCH_ROWS)), inputs.input_name(file))


def _text_file(file: Location, names: Collection[str]) -> Iterator[Row | SetAside]:
    with open_text(file) as text:
        first_line = text.readline(_LONGEST_HEADER)
        text.seek(0)
        if is_header(first_line, names):  # Excel saves a table with tabs as .txt
            yield from _delimited(text, file, names)
            return
        report = text.read(MAX_CHARACTERS + 1)
    if len(report) > MAX_CHARACTERS:
        yield SetAside(file.uri, 1, TOO_LONG, f"the limit is {MAX_CHARACTERS:,}")
        return
    # The name lets a reader find the file; the hash tells apart files of the same name.
    digest = hashlib.sha256(composed(" ".join(report.split())).encode(errors="replace")).hexdigest()[:8]
    yield _if_decoded((1, {"id": f"{inputs.stem(file.name)}-{digest}", "report": report}), file)
