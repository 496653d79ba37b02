"""What the readers need of a translator."""

import json
import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch

from ...errors import InputError
from ...reader.settings import Precision
from ...records import Item, Passage
from .cache import TranslationCache

# Takes sentences and the source and target language codes, and returns a translation of each.
TranslateFunction = Callable[[Sequence[str], str, str], Sequence[str]]


class Translator:
    """accepts_new_text: false if it only looks translations up."""

    accepts_new_text = True
    cache = TranslationCache(None)
    precision: Precision = "auto"

    def __call__(self, texts: Sequence[str], source: str, target: str) -> list[str | None]:
        """`None` for a text that it does not have."""
        raise NotImplementedError

    def find_example(self, passage: Passage, item: Item) -> Passage | None:
        """The passage with only that question, if both were translated beforehand."""
        return None

    def compute_fingerprint(self) -> str:
        """Changes if its translations could."""
        raise NotImplementedError

    def save(self, directory: Path) -> None:
        """Write what `restore` needs. A pipeline gets distributed, so never the user's texts."""

    def restore(self, directory: Path) -> None:
        """Load the saved copy instead of the model or file in the settings."""

    def move_to(self, device: torch.device) -> None:
        pass


class CachingTranslator(Translator):
    """Translates each text once, in batches of similar lengths."""

    batch_size = 32

    def __init__(self) -> None:
        self._lock = threading.Lock()

    def __call__(self, texts: Sequence[str], source: str, target: str) -> list[str | None]:
        with self._lock:
            scope = (self._compute_direction_fingerprint(source, target), source, target)
            distinct = list(dict.fromkeys(texts))
            cached = self.cache.get(scope, distinct)
            uncached = sorted((text for text in distinct if text not in cached), key=len)
            for start in range(0, len(uncached), self.batch_size):
                batch = uncached[start : start + self.batch_size]
                translations = dict(
                    zip(batch, self._translate_batch(batch, source, target), strict=True)
                )
                # An empty translation may be a transient failure.
                self.cache.add(
                    scope,
                    {
                        text: translation
                        for text, translation in translations.items()
                        if translation.strip()
                    },
                )
                cached |= translations
        return [cached[text] for text in texts]

    def _compute_direction_fingerprint(self, source: str, target: str) -> str:
        return self.compute_fingerprint()

    def _translate_batch(self, texts: Sequence[str], source: str, target: str) -> Sequence[str]:
        raise NotImplementedError


class FunctionTranslator(CachingTranslator):
    """A user's own function. code_hash: changes when the function is edited."""

    def __init__(
        self, function: TranslateFunction, name: str, options: Mapping[str, Any], code_hash: str
    ) -> None:
        super().__init__()
        self._function, self._name, self._options = function, name, options
        self._code_hash = code_hash

    def compute_fingerprint(self) -> str:
        return json.dumps([self._name, self._options, self._code_hash], sort_keys=True)

    def _translate_batch(self, texts: Sequence[str], source: str, target: str) -> Sequence[str]:
        translations = list(self._function(texts, source, target))
        if len(translations) != len(texts) or not all(
            isinstance(text, str) for text in translations
        ):
            raise InputError(f"The translator {self._name} must return a string for each text.")
        return translations
