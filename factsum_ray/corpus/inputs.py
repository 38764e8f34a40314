"""Which files to read, and what their names say they hold."""

import posixpath
import re
from collections.abc import Iterable

from factsum_ray.errors import FactsumError
from factsum_ray.store.location import Location

JSON_LINES, JSON, PARQUET, DELIMITED, SPREADSHEET, TEXT = "JSON Lines", "JSON", "Parquet", "CSV", "spreadsheet", "text"
PAGE, ARROW = "saved page", "Arrow"
_FORMATS = {
    ".jsonl": JSON_LINES,
    ".ndjson": JSON_LINES,
    ".json": JSON,
    ".parquet": PARQUET,
    ".arrow": ARROW,
    ".csv": DELIMITED,
    ".tsv": DELIMITED,
    ".xlsx": SPREADSHEET,
    ".xls": SPREADSHEET,
    ".ods": SPREADSHEET,
    ".txt": TEXT,
    ".html": PAGE,
    ".htm": PAGE,
}
KNOWN_ENDINGS = f"{', '.join(_FORMATS)}, each also as .gz"
# Hidden files and folders, an open workbook's lock file, what macOS adds to archives, the notes beside
# a dataset of summaries, and READMEs and licences.
_NOT_DATA = re.compile(r"/(?:\.|~\$|__MACOSX/|_factsum[.-])|/(?:readme|licen[cs]e)\b[^/]*$", re.IGNORECASE)
_DATASET_INFO, _DATASET_STATE, _DATASET_SPLITS = "dataset_info.json", "state.json", "dataset_dict.json"
SAVED_TABLES = ".given-tables"  # the folder, among a job's results, for input that was given in memory


def find_inputs(paths: Iterable[str | Location]) -> dict[Location, int]:
    """The files at or below these paths, in order, each once, with their sizes in bytes."""
    inputs: dict[Location, int] = {}
    for path in paths:
        place = path if isinstance(path, Location) else Location.of(path)
        files = place.files()
        if not files and not place.exists():
            raise FactsumError(f"{place}: no such file or folder")
        readable = {file: size for file, size in files.items() if is_data(file, place)}
        if not readable:
            raise FactsumError(f"{place}: nothing to read; a data file's name ends in {KNOWN_ENDINGS}")
        inputs |= readable
    return inputs


def is_data(file: Location, within: Location) -> bool:
    return bool(file_format(file.name)) and not is_passed_over(file, within)


def is_passed_over(file: Location, within: Location) -> bool:
    """Whether a file that lies `within` a folder is no input, whatever its ending."""
    if _NOT_DATA.search(file.uri.removeprefix(within.uri)):
        return True
    # Hugging Face's `save_to_disk` writes notes beside its data, and `map` leaves caches there.
    if file.name.endswith(".arrow") and file != within and (file.parent / _DATASET_INFO).exists():
        state = file.parent / _DATASET_STATE
        return state.exists() and {"filename": file.name} not in state.read_json()["_data_files"]
    is_state = file.name == _DATASET_STATE and (file.parent / _DATASET_INFO).exists()
    return is_state or file.name in (_DATASET_INFO, _DATASET_SPLITS)


def saved_split(file: Location) -> str:
    """The name of the split that holds this file in a saved `DatasetDict`, or ""."""
    return (
        file.parent.name if file_format(file.name) == ARROW and (file.parent.parent / _DATASET_SPLITS).exists() else ""
    )


def input_name(file: Location) -> str:
    """What messages call the file: its address, or the name of the table that was saved as this file."""
    return stem(file.name) if file.parent.parent.name == SAVED_TABLES else file.uri


def file_format(name: str) -> str | None:
    return _FORMATS.get(posixpath.splitext(name.lower().removesuffix(".gz"))[1])


def stem(name: str) -> str:
    """The file's name without its folder and endings."""
    return posixpath.splitext(re.sub(r"(?i)\.gz$", "", posixpath.basename(name)))[0]
