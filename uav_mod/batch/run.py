"""Runs the flights that are not finished, and keeps the progress bar and the index page up to date."""

import json
import logging
import math
import time
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from tqdm import tqdm
from tqdm.contrib.logging import logging_redirect_tqdm

from uav_mod.batch.flights import Flight, Outcome, folder_names
from uav_mod.batch.index_page import as_index_page
from uav_mod.batch.ledger import Entry, Ledger, fingerprint
from uav_mod.io.output_folder import OutputFolder, is_finished, listing_path

INDEX = "index.html"
INDEX_GAP_S = 10.0
_BAR = "{percentage:3.0f}%|{bar}| {n:.1f}/{total} flights [{elapsed}<{remaining}]"

Runner = Callable[[Sequence[Flight], Callable[[Flight, float], object]], Generator[tuple[Flight, Outcome], None, None]]

log = logging.getLogger(__name__)


def run_batch(inputs: Sequence[Path], out: Path, options: str, overwrite: bool, runner: Runner) -> bool:
    """`options` is whatever else decides the results. Returns whether every flight has its results."""
    with OutputFolder(out, "batch", [INDEX], resume=True) as folder:
        batch = _Batch(folder, options, overwrite)
        flights = batch.plan(inputs)
        try:
            if flights:
                batch.run(flights, runner)
        finally:
            batch.write_index()
    done = len(inputs) - batch.failed
    print(f"{done} of {len(inputs)} flights are done, {batch.skipped} of them earlier: see {out / INDEX}")
    return not batch.failed


class _Batch:
    def __init__(self, folder: OutputFolder, options: str, overwrite: bool) -> None:
        self.skipped = self.failed = 0
        self._folder, self._options, self._overwrite = folder, options, overwrite
        self._ledger = Ledger(folder.path)
        self._refused: dict[str, Entry] = {}
        self._indexed_s = -math.inf

    def plan(self, inputs: Sequence[Path]) -> list[Flight]:
        known = {Path(entry.input): name for name, entry in self._ledger.entries.items()}
        flights = [self._flight(path, name) for path, name in zip(inputs, folder_names(inputs, known), strict=True)]
        return [flight for flight in flights if flight]

    def _flight(self, path: Path, name: str) -> Flight | None:
        out, earlier = self._folder.path.absolute() / name, self._ledger.entries.get(name)
        try:
            entry = Entry(str(path), json.dumps([fingerprint(path), self._options]))
        except OSError as error:
            return self._refuse(path, name, f"{path}: {error.strerror}")
        if not self._overwrite:
            if earlier is None and listing_path(out, "detect").exists():
                return self._refuse(path, name, f"{out} holds another run's results: add --overwrite to replace them")
            if earlier and earlier.outcome and not earlier.outcome.error and is_finished(out, "detect"):
                if earlier.made_from != entry.made_from:
                    return self._refuse(path, name, "it or the options have changed: add --overwrite to run it again")
                self.skipped += 1
                return None
        self._ledger.note(name, entry)
        return Flight(path, out, overwrite=True)

    def _refuse(self, path: Path, name: str, cause: str) -> Flight | None:
        """The ledger keeps whatever it knew of the flight."""
        log.error("%s: error: %s", name, cause)
        self._refused[name] = Entry(str(path), "", Outcome(error=cause))
        self.failed += 1
        return None

    def run(self, flights: Sequence[Flight], runner: Runner) -> None:
        shares: dict[Flight, float] = {}
        bar = tqdm(total=len(flights), bar_format=_BAR, disable=None, leave=False, smoothing=0)

        def advance(flight: Flight, share: float) -> None:
            shares[flight] = share
            bar.update(math.fsum(shares.values()) - bar.n)

        with bar, logging_redirect_tqdm(), closing(runner(flights, advance)) as outcomes:
            for count, (flight, outcome) in enumerate(outcomes, start=1):
                advance(flight, 1.0)
                self._record(flight.out.name, outcome, f"[{count}/{len(flights)}]")

    def _record(self, name: str, outcome: Outcome, place: str) -> None:
        self._ledger.note(name, replace(self._ledger.entries[name], outcome=outcome))
        if outcome.error:
            self.failed += 1
            log.error("%s %s: error: %s", place, name, outcome.error)
        else:
            log.info("%s %s: %s", place, name, outcome.headline)
        for warning in outcome.warnings:
            log.warning("%s: %s", name, warning)
        if time.monotonic() - self._indexed_s > INDEX_GAP_S:
            self.write_index()

    def write_index(self) -> None:
        self._indexed_s = time.monotonic()
        page = as_index_page(self._folder.path, self._refused | self._ledger.entries)
        self._folder.file(INDEX).write_bytes(page)
