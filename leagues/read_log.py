"""A record of the rows that were dropped or repaired during reading, logged as counts and as details."""

import logging
from collections import defaultdict
from collections.abc import Sequence

from leagues.arrays import IntArray
from leagues.diagnostics import Argument, Diagnostic, join_diagnostics

logger = logging.getLogger("leagues")

_DETAILS = Argument("details", python_text='logging.getLogger("leagues").setLevel("INFO")')


class ReadLog:
    """Notes collected while sources are read, grouped by category. Any text may be a `Diagnostic`."""

    def __init__(self) -> None:
        self._entries: dict[str, list[tuple[str, Sequence[str] | IntArray]]] = defaultdict(list)
        self._column_mappings: dict[str, list[tuple[str, str]]] = defaultdict(list)

    def add_column_mapping(self, source_name: str, summary: str, mapping: str) -> None:
        """Record how a file's columns were interpreted. Files with the same `summary` share one warning."""
        self._column_mappings[summary].append((source_name, mapping))

    def add(self, category: str, detail: str) -> None:
        """Record one entry of `category`. Its `detail` is logged at level INFO."""
        self._entries[category].append(("", [detail]))

    def add_rows(self, category: str, source_name: str, row_numbers: IntArray) -> None:
        """Record one entry of `category` for each of a file's `row_numbers`."""
        if len(row_numbers):
            self._entries[category].append((f"{source_name}, row ", row_numbers))

    def extend(self, other: "ReadLog") -> None:
        """Append everything that `other` has recorded."""
        for category, groups in other._entries.items():
            self._entries[category] += groups
        for summary, files in other._column_mappings.items():
            self._column_mappings[summary] += files

    def report(self) -> None:
        """Log the summaries and the count per category as warnings, and each entry at level INFO."""
        for summary, files in self._column_mappings.items():
            others = f" and {len(files) - 1} more" if len(files) > 1 else ""
            logger.warning(Diagnostic(f"Read {files[0][0]}{others} ", summary, "."))
            for source_name, mapping in files:
                logger.info("columns of %s: %s", source_name, mapping)
        if not self._entries:
            return
        counts = [
            Diagnostic(category, f": {sum(len(details) for _, details in groups):,}")
            for category, groups in self._entries.items()
        ]
        is_verbose = logger.isEnabledFor(logging.INFO)
        remedy = () if is_verbose else ("Add ", _DETAILS, " for the list.")
        logger.warning(Diagnostic("While reading: ", join_diagnostics(counts, "; "), ".", remedy=remedy))
        if is_verbose:
            for category, groups in self._entries.items():
                for prefix, details in groups:
                    for detail in details:
                        text = detail if isinstance(detail, str) else str(detail)
                        logger.info(Diagnostic(category, ": ", prefix, text))
