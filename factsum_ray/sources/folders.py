"""A folder of new files as a source. A file is read once, and again when its bytes change."""

from collections.abc import Sequence

from factsum_ray import progress
from factsum_ray.config import DataSettings
from factsum_ray.corpus.input_columns import unpacked
from factsum_ray.corpus.inputs import is_data
from factsum_ray.corpus.pages.saved import NOT_A_FACT_CHECK, UNPARSABLE
from factsum_ray.corpus.reading import read_input
from factsum_ray.corpus.record import REPEATED_ID, Repeats, SetAside
from factsum_ray.errors import FactsumError
from factsum_ray.sources.intake import Intake
from factsum_ray.store.location import Location
from factsum_ray.store.steps import fingerprint

ROWS_A_SAVE = 5000


class FolderReader:
    def __init__(self, intake: Intake, settings: DataSettings, not_data: Sequence[Location]) -> None:
        self.intake, self.settings = intake, settings
        self.not_data = tuple(f"{folder}/" for folder in not_data)

    def gather(self, start: str) -> None:
        folder = Location.of(start)
        if not (files := folder.file_details()) and not folder.is_remote and not folder.exists():
            raise FactsumError("no such file or folder")  # on S3, an empty folder looks like a missing one
        inner = tuple(prefix for prefix in self.not_data if prefix.startswith(f"{folder}/"))
        settings = fingerprint(self.settings.model_dump())
        stamps = self.intake.ledger.table().select(["key", "modified"]).to_pydict()
        unchanged = set(zip(*stamps.values(), strict=True))
        # Oldest first, so that a record's latest version is kept.
        for file, details in sorted(files.items(), key=lambda pair: pair[1].mtime_ns):
            stamp = f"{details.size} {details.mtime_ns} {settings}"
            if (file.uri, stamp) not in unchanged and is_data(file, folder) and not file.uri.startswith(inner):
                try:
                    self._take(file, stamp, f"{file.digest()} {settings}")
                except (FactsumError, OSError) as error:
                    self.intake.tally.failures.append(str(error))
                self.intake.save_if_due()

    def _take(self, file: Location, stamp: str, digest: str) -> None:
        """Reads a file if its bytes changed. A file that fails is reported each night until it is mended or removed."""
        if not (known := self.intake.known(file.uri)) or known["digest"] != digest:
            records, set_aside = self._read(file)
            detail = "\n".join(str(entry).removeprefix(f"{file}, ").replace("\n", " ") for entry in set_aside)
            faults = [entry for entry in set_aside if entry.reason != NOT_A_FACT_CHECK]
            failed = len(faults) > records or any(entry.reason == UNPARSABLE for entry in faults)
            known = {"fault": f"most of a file cannot be used, such as {faults[0]}" if failed else ""}
            self.intake.update_entry(file.uri, digest=digest, detail=detail, records=records, **known)
            self.intake.tally.set_aside += set_aside
        self.intake.update_entry(file.uri, modified="" if known["fault"] else stamp)
        if known["fault"]:
            raise FactsumError(known["fault"])

    def _read(self, file: Location) -> tuple[int, list[SetAside]]:
        repeats, set_aside = Repeats(reviewed_ids=set()), []
        for entry in read_input(file, self.settings, foreign=True, keep_columns=True):
            if not isinstance(entry, SetAside) and repeats.is_repeat(entry.record["id"], reviewed=False):
                entry = SetAside(file.uri, entry.row, REPEATED_ID, id=entry.record["id"])
            if isinstance(entry, SetAside):
                progress.say(f"set aside: {entry}")
                set_aside.append(entry)
            else:
                self.intake.update_entry(file.uri, [unpacked(entry.record)])
                self.intake.meter.advance(1)
                if len(repeats.seen) % ROWS_A_SAVE == 0:
                    self.intake.save()
        return len(repeats.seen), set_aside
