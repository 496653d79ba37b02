"""One copy of a reader's weights for all the child processes that are not forked.

A pickle would give each child its own copy. Loaded weights are mapped from their file, so children
that load the same file share its pages. Shared memory would do too, but containers have little.
"""

import shutil
import tempfile
from multiprocessing.util import Finalize
from pathlib import Path
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary, WeakValueDictionary

if TYPE_CHECKING:
    from ..reader.model import Reader


class _Snapshot:
    """A saved reader, whose directory is deleted with this object or when the process exits."""

    def __init__(self, reader: "Reader") -> None:
        self.directory = Path(tempfile.mkdtemp(prefix="spacy-xmrc-"))
        # Unlike weakref.finalize, this never runs in a forked child, or before children are joined.
        Finalize(self, shutil.rmtree, (self.directory, True), exitpriority=-1)
        reader.save(self.directory)


_snapshots: WeakValueDictionary[tuple[int, str], _Snapshot] = WeakValueDictionary()
_snapshots_by_child: WeakKeyDictionary[object, list[_Snapshot]] = WeakKeyDictionary()


def share_reader(reader: "Reader", child: object) -> Path:
    """A directory with the reader's current weights, which lasts as long as `child` does."""
    key = (id(reader), reader.compute_fingerprint())
    snapshot = _snapshots[key] = _snapshots.get(key) or _Snapshot(reader)
    _snapshots_by_child.setdefault(child, []).append(snapshot)
    return snapshot.directory
