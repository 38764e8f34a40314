"""`factsum checkworthy rank`: rankings as rows, as CheckThat! submissions or as pages."""

import posixpath
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import groupby, islice
from typing import Any

from factsum_ray import progress
from factsum_ray.arguments import Place, Source
from factsum_ray.commands.score_transcripts import ranked
from factsum_ray.corpus.input_columns import with_columns
from factsum_ray.errors import FactsumError
from factsum_ray.output import TABLE_ENDINGS, check_output, ending_of, row_chunks, write_chunks
from factsum_ray.store.location import Location
from factsum_ray.transcripts.reader import Reader
from factsum_ray.transcripts.transcript import Ranking, Transcript
from factsum_ray.worthiness.model import load_model, rounded

ENDINGS = {"jsonl": ".jsonl", "checkthat": ".tsv", "html": ".html"} | {end[1:]: end for end in TABLE_ENDINGS}
REFUSED = "refused.jsonl"
_FORMATS = {ending: name for name, ending in ENDINGS.items()} | {".htm": "html"}
_ONE_TRANSCRIPT = ("checkthat", "html")  # the formats that cannot hold several

Rows = list[dict[str, Any]]
Result = tuple[Transcript, Rows]


@dataclass(frozen=True)
class Options:
    settings: Sequence[str]
    model: Place | None
    archive: Source | None
    top: int
    reasons: bool
    cluster: bool | None


def results(reader: Reader, options: Options) -> Iterator[Result]:
    """Each transcript with its rows, best first."""
    if options.top < 1:
        raise FactsumError(f"--top {options.top}: it must be at least 1")
    model, archive = load_model(options.model), None
    if options.archive is not None:
        from factsum_ray.worthiness.archive import Archive

        archive = Archive(options.archive)
    for transcript, ranking in ranked(reader, model, options.top * options.reasons, options.cluster):
        rows = _rows(transcript, ranking, reader.is_single)
        if archive:
            for row in rows[: options.top]:
                row["fact_checks"] = archive.nearest(row["text"])
        yield transcript, rows


def full_rows(found: Iterable[Result]) -> Iterator[dict[str, Any]]:
    """The rows of all transcripts, each with the input's own columns."""
    for transcript, rows in found:
        yield from (with_columns(row, transcript.columns.get(row["line"], {}), reserved=rows[0]) for row in rows)


def _rows(transcript: Transcript, ranking: Ranking, is_single: bool) -> Rows:
    origin = ({} if is_single else {"file": transcript.file}) | ({"id": transcript.id} if transcript.id else {})
    rows: Rows = []
    for place in ranking.order:
        line, speaker, text, _, start = transcript.sentences[place]
        row = {"line": line, "speaker": speaker, "text": text, "score": rounded(ranking.scores[place])}
        rows.append(origin | row | ({"start": start} if start else {}))
    for row, reasons in zip(rows, ranking.reasons, strict=False):
        row["reasons"] = reasons
    return rows


def write_results(source: Source, output: Place | None, out: Place | None, form: str | None, options: Options) -> None:
    if output and out:
        raise FactsumError("give either -o FILE or --out DIR")
    form = _format(form, output)
    if form == "checkthat" and (options.archive is not None or options.reasons):
        raise FactsumError("CheckThat!'s format has no place for --archive or --reasons")
    reader = Reader(source, options.settings, Location.of(out) if out else None)
    if output:
        reader.protect(Location.of(output))
    found = results(reader, replace(options, reasons=options.reasons or form == "html"))
    if out:
        _write_folder(found, form, reader, Location.for_results(out))
        return
    if form in _ONE_TRANSCRIPT:
        opening = list(islice(found, 2)) if reader.is_single else []
        if len(opening) != 1:
            raise FactsumError(f"the format {form} holds one transcript: name a folder for them with --out DIR")
        found = iter(opening)
    write_chunks(_render(found, form), output)


def _format(stated: str | None, output: Place | None) -> str:
    if stated is None:
        check_output(output, also=_FORMATS)
    if stated is not None and stated not in ENDINGS:
        raise FactsumError(f"no format '{stated}': the formats are {', '.join(ENDINGS)}")
    return stated or _FORMATS.get(ending_of(output), "jsonl")


def _write_folder(found: Iterator[Result], form: str, reader: Reader, folder: Location) -> None:
    """Writes a file for each input file, or for each article if the format holds one transcript."""
    root = posixpath.commonprefix([f"{place if place.is_folder() else place.parent}/" for place in reader.places])
    root = root[: root.rfind("/") + 1]

    def name(result: Result) -> str:
        file, row = result[0].file.removeprefix(root).replace("://", "/").lstrip("/"), result[0].row
        return file + (f"-{row}" if row and form in _ONE_TRANSCRIPT else "") + ENDINGS[form]

    written, refused = 0, reader.protect(folder / REFUSED)
    try:
        for file, group in groupby(found, name):
            reader.protect(folder / file).write_chunks(_render(group, form))
            written += 1
    finally:
        refused.write_json_lines(map(asdict, reader.refused))
    progress.say(f"wrote {written:,} to {folder}; refused {len(reader.refused):,}, as {REFUSED} lists")


def _render(found: Iterable[Result], form: str) -> Iterable[bytes]:
    if form not in _ONE_TRANSCRIPT:
        return row_chunks(full_rows(found), ENDINGS[form])
    [(transcript, rows)] = found
    if form == "html":
        from factsum_ray.report.checkworthy_page import render_checkworthy_page

        return [render_checkworthy_page(transcript.id or posixpath.basename(transcript.file), rows).encode()]
    return (f"{row['line']}\t{row['score']}\n".encode() for row in sorted(rows, key=lambda row: row["line"]))
