"""The repairs, losses and ambiguities found while reading a file."""

from collections import defaultdict
from enum import Enum
from typing import Any

from ...console import format_names


class ValidationIssue(Enum):
    """Each value is a category, and a message that is printed after a count."""

    UTF16 = "repaired", "offset counted UTF-16 units"
    BYTES = "repaired", "offset counted UTF-8 bytes"
    CRLF = "repaired", "offset counted line ends differently"
    NORMAL_FORM = "repaired", "offset counted composed characters differently"
    NEAR = "repaired", "offset was a few characters off"
    ONLY_MATCH = "repaired", "offset was wrong, and the answer occurs once"
    TEXT = "repaired", "answer differs from the passage in spacing, case or Unicode form"
    FOUND = "located", "no offset given, and the answer occurs once"
    EVERY_MATCH = "located", "no offset given, so each occurrence of the answer counts"
    MERGED = "repaired", "record was repeated, and its answers were merged"
    RENAMED = "repaired", "id was already taken, so it got a number"

    AMBIGUOUS = "lost", "offset is wrong, and the answer occurs several times"
    ABSENT = "lost", "answer is not in the passage"
    REJECTED = "lost", "rejected or skipped in the annotation tool, so unlabelled"

    EMPTY_UNANSWERABLE = "noted", "empty answer list, read as unanswerable"
    EMPTY_UNLABELLED = "noted", "empty answer list, read as unlabelled"
    CONTRADICTORY = "noted", "marked impossible but has answers, which were kept"
    CANDIDATES = "noted", "gold label lists a model's other candidates, which were left out"
    NO_QUESTION = "noted", "passage with no question"
    UNUSED_FIELD = "noted", "column or key not used"
    UNUSED_FILE = "noted", "file in the directory not read"

    def __init__(self, kind: str, message: str) -> None:
        self.kind = kind
        self.message = message


class ValidationReport:
    """The records that each issue applies to, by id, or by location if they have none."""

    def __init__(self) -> None:
        self._records: dict[ValidationIssue, list[str]] = defaultdict(list)

    def add(self, issue: ValidationIssue, record: str) -> None:
        self._records[issue].append(record)

    def __bool__(self) -> bool:
        return bool(self._records)

    @property
    def has_losses(self) -> bool:
        return any(issue.kind == "lost" for issue in self._records)

    def __getitem__(self, issue: ValidationIssue) -> list[str]:
        return self._records.get(issue, [])

    def format_lines(self) -> list[str]:
        # A loss needs the user's attention, so more of them are named.
        return [
            f"{issue.kind.title()} {len(records)}: {issue.message} "
            f"({format_names(records, 50 if issue.kind == 'lost' else 5)})"
            for issue in ValidationIssue
            if (records := self[issue])
        ]

    def to_json(self) -> dict[str, Any]:
        return {
            issue.name.lower(): {"kind": issue.kind, "reason": issue.message, "records": records}
            for issue in ValidationIssue
            if (records := self[issue])
        }
