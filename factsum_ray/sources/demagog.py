"""Demagog.cz, through its GraphQL API."""

import json
import time
from functools import lru_cache
from typing import Any
from urllib.parse import urlsplit

from factsum_ray.corpus.cleaning import clean_line, clean_text
from factsum_ray.corpus.pages.parsing import NotAFactCheck, OtherKind, Rows, Unparsable
from factsum_ray.errors import FactsumError
from factsum_ray.sources.client import ATTEMPTS, Client, Reply, site_of
from factsum_ray.sources.intake import Intake
from factsum_ray.sources.listings import resolve
from factsum_ray.sources.walking import ListPage, walk

PAGE_ROWS = 100
OVERLAP = 10  # rows with equal dates have no fixed order, so one can move to another page between two requests
WINDOW = 500  # statements. The list is in order of debate, and a statement may be published weeks after its debate
QUERY = """query($limit: Int, $offset: Int) {
  statements(limit: $limit, offset: $offset, sortSourcesInReverseChronologicalOrder: true) {
    id content statementType
    assessment { shortExplanation explanationHtml veracity { key } }
    source { releasedAt }
    sourceSpeaker { fullName }
  }
}"""
_VERDICTS = {"true": "pravda", "untrue": "nepravda", "misleading": "zavádějící", "unverifiable": "neověřitelné"}


class Crawler:
    home = "https://demagog.cz/graphql"

    def __init__(self, intake: Intake, client: Client) -> None:
        self.intake, self.client = intake, client
        self.reply = Reply("", b"")

    def parse(self, key: str, reply: Reply) -> Rows:
        statement = _statements(reply.body)[key]
        if (kind := statement.get("statementType")) in ("promise", "newyears"):
            raise OtherKind(f"its type is '{kind}', not 'factual'")
        if not (claim := clean_line(_text(statement, "content"))):
            raise Unparsable("it has no content; the API may have changed")
        if not (report := clean_text(_text(statement, "assessment", "explanationHtml"))):
            raise NotAFactCheck("it has no explanation")
        verdict = _text(statement, "assessment", "veracity", "key")
        row = {
            "id": key,
            "claim": claim,
            "report": report,
            "justification": clean_text(_text(statement, "assessment", "shortExplanation")),
            "verdict": _VERDICTS.get(verdict, verdict),
            "speaker": clean_line(_text(statement, "sourceSpeaker", "fullName")),
            "date": _text(statement, "source", "releasedAt"),
            "url": f"https://demagog.cz/vyrok/{statement['id']}",
            "language": "cs",
        }
        return [row]

    def gather(self, start: str) -> None:
        if not site_of(start):
            raise FactsumError("this is not an HTTP(S) address")
        endpoint = start if urlsplit(start).path.strip("/") else resolve(start, "/graphql")
        window = WINDOW if self.intake.options.window is None else self.intake.options.window
        walk(self.intake, 0, lambda offset: self._read_page(endpoint, offset), self._take, window)

    def _take(self, key: str) -> None:
        if not self.intake.known(key):
            self.intake.count_toward_limit()
        self.intake.take(key, self.reply, lambda: self.parse(key, self.reply))

    def _read_page(self, endpoint: str, offset: int) -> ListPage:
        query = {"query": QUERY, "variables": {"limit": PAGE_ROWS, "offset": offset}}
        for attempt in range(ATTEMPTS):
            time.sleep(self.client.delay * (2**attempt - 1))
            self.reply = self.client.fetch(endpoint, query=query)
            rows, errors = _answer(self.reply.body)
            if not errors:
                break
        statements = _statements(self.reply.body)
        if errors:
            failure = f"at offset {offset}, the API answers: {str(_field(errors[0], 'message') or errors[0])[:300]}"
            if not statements:
                raise FactsumError(failure)
            self.intake.count_outcome(f"{endpoint}: {failure}")
        elif not statements and (rows or not offset):
            raise FactsumError(f"at offset {offset}, the API lists no statements")
        keys = [
            key for key, row in statements.items() if self.intake.options.is_recent(_text(row, "source", "releasedAt"))
        ]
        onward = offset + len(rows) - (OVERLAP if len(rows) == PAGE_ROWS else 0)
        return ListPage(keys, onward if rows else None, complete=not errors)


def _answer(body: bytes) -> tuple[list[Any], list[Any]]:
    """Returns a reply's rows and errors. GraphQL reports errors with HTTP 200."""
    try:
        answer = json.loads(body)
    except (ValueError, RecursionError):
        return [], ["a reply that is not JSON"]
    rows, errors = _field(answer, "data", "statements"), _field(answer, "errors") or []
    errors = errors if isinstance(errors, list) else [errors]
    return (rows, errors) if isinstance(rows, list) else ([], errors or ["no list of statements"])


@lru_cache(maxsize=1)
def _statements(body: bytes) -> dict[str, Any]:
    """Returns the statements by id, except those that an error names: their nulls would look like edits."""
    rows, errors = _answer(body)
    paths = [_field(error, "path") for error in errors]
    if not all(isinstance(path, list) and len(path) > 1 for path in paths):
        return {}
    failed = [path[1] for path in paths]
    return {f"demagog-{row['id']}": row for place, row in enumerate(rows) if _field(row, "id") and place not in failed}


def _field(value: Any, *path: str) -> Any:
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def _text(value: Any, *path: str) -> str:
    return str(_field(value, *path) or "")
