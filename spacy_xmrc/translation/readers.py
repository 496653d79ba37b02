"""Readers that answer through a translation: back-translation, the Aligner and the Verifier."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path

import torch

from ..errors import InputError
from ..reader.checkpoints.checkpoint import Checkpoint
from ..reader.checkpoints.metadata import ReaderMetadata
from ..reader.decoding import RawPrediction, SpanQuery
from ..reader.model import Reader
from ..reader.windows import Window
from ..records import Answer, Item, Passage, batch_by_size, iter_items, split_by_question
from ..storage.atomic import replace_directory
from .projection.span_projector import ProjectedSpan, SpanProjector, group_into_passages
from .projection.word_alignment import WordAligner
from .settings import TranslationConfig
from .translators.base import Translator

TRANSLATION_DIRECTORY = "translation"
TRANSLATOR_DIRECTORY = "translator"
# Enough to fill a translator's batches.
_QUESTIONS_PER_BATCH = 256


def batch_passages(passages: Iterable[Passage]) -> Iterator[list[Passage]]:
    return batch_by_size(passages, lambda passage: len(passage.items) or 1, _QUESTIONS_PER_BATCH)


class TranslatingReader(Reader):
    """Wraps a plain reader, whose encoder, tokenizer and metadata it shares.

    helpers: the other readers that it needs, by the name of their setting.
    """

    def __init__(
        self,
        reader: Reader,
        settings: TranslationConfig,
        translator: Translator,
        helpers: Mapping[str, Reader],
    ) -> None:
        self.reader, self.settings, self.helpers = reader, settings, helpers
        self.encoder, self.tokenizer = reader.encoder, reader.tokenizer
        self.window_config = reader.window_config
        self.metadata = reader.metadata._replace(translation=settings.get_explicit_values())
        self.accepts_new_text = translator.accepts_new_text
        self.projector = SpanProjector(translator, settings, self._get_word_aligner)
        self._aligner: WordAligner | None = None

    @property
    def metadata(self) -> ReaderMetadata:
        return self.reader.metadata

    @metadata.setter
    def metadata(self, metadata: ReaderMetadata) -> None:
        self.reader.metadata = metadata

    def get_checkpoint(self) -> Checkpoint:
        return self.reader.get_checkpoint()

    def _get_word_aligner(self) -> WordAligner:
        if self._aligner is None:
            helper = self.helpers.get("word_aligner") or self.helpers.get("source_reader")
            self._aligner = WordAligner(helper or self.reader)
        return self._aligner

    def read_back_translated(
        self, reader: Reader, passages: Sequence[Passage], query: SpanQuery
    ) -> list[tuple[RawPrediction, list[ProjectedSpan]]]:
        """Each prediction of `reader` for the translation, with its answers projected back."""
        examples = self.projector.translate_or_keep(passages)
        predictions = list(reader.read(group_into_passages(examples), **query._asdict()))
        spans = [
            (example.parallel.swap_sides(), answer, example.question)
            for example, prediction in zip(examples, predictions, strict=True)
            for answer in prediction.answers
        ]
        projected = iter(self.projector.project_spans(spans))
        return [
            (prediction, list(islice(projected, len(prediction.answers))))
            for prediction in predictions
        ]

    def _build_translated_examples(
        self, passages: Sequence[Passage]
    ) -> Iterator[tuple[Item, tuple[Answer, ...] | None, list[Window]]]:
        """Each item, with its projected answers and the windows of its translation."""
        items, examples = list(iter_items(passages)), self.projector.translate_or_keep(passages)
        labels = self.projector.project_labels(items, examples)
        windows = self.reader.build_windows(group_into_passages(examples))
        return zip(items, labels, windows, strict=True)

    def move_to(self, device: torch.device) -> None:
        self.reader.move_to(device)
        self._aligner = None
        self.projector.translator.move_to(device)
        for helper in self.helpers.values():
            helper.move_to(device)

    def save(self, directory: Path) -> None:
        with replace_directory(directory / TRANSLATION_DIRECTORY) as staged:
            self._save_parts(staged)
        self.reader.save(directory)

    def _save_parts(self, directory: Path) -> None:
        self.projector.translator.save(directory / TRANSLATOR_DIRECTORY)
        for name, helper in self.helpers.items():
            helper.save(directory / name)

    def compute_fingerprint(self) -> str:
        chunks = [
            self.reader.compute_fingerprint(),
            self.projector.translator.compute_fingerprint(),
        ]
        chunks += [helper.compute_fingerprint() for helper in self.helpers.values()]
        return hashlib.sha256(" ".join(chunks).encode()).hexdigest()


class BackTranslationReader(TranslatingReader):
    """Reads the translation, and projects its answers back. It trains on translations too.

    is_raw: return each answer's translation, which is not a span of the text. Only for scoring.
    """

    is_raw = False

    def _stream_predictions(
        self, chunks: Iterable[Iterable[Passage]], query: SpanQuery
    ) -> Iterator[RawPrediction | None]:
        for chunk in chunks:
            for passages in batch_passages(chunk):
                yield from self._predict_batch(passages, query)
            yield None

    def _predict_batch(self, passages: Sequence[Passage], query: SpanQuery) -> list[RawPrediction]:
        predictions: list[RawPrediction] = []
        unprojected = {}
        results = self.read_back_translated(self.reader, passages, query)
        for passage, (prediction, projected) in zip(
            split_by_question(passages), results, strict=True
        ):
            if self.is_raw:
                pairs = zip(prediction.answers, projected, strict=True)
                answers = [
                    Answer(span.translated_text, 0, 0, answer.score) for answer, span in pairs
                ]
            else:
                answers = [span.answer for span in projected if span.answer]
                if projected and not projected[0].answer:
                    unprojected[len(predictions)] = passage
            distinct: dict[tuple, Answer] = {}
            for answer in answers:
                distinct.setdefault(answer[:3], answer)
            predictions.append(prediction._replace(answers=tuple(distinct.values())))
        questions = [item.question for item in iter_items(unprojected.values())]
        self.projector.count_fallbacks(questions, "no span of the passage matches the answer")
        fallbacks = self.reader.read(unprojected.values(), **query._asdict())
        for index, fallback in zip(unprojected, fallbacks, strict=True):
            predictions[index] = fallback
        return predictions

    def build_training_examples(
        self, passages: Sequence[Passage]
    ) -> Iterator[tuple[Item, list[Window]]]:
        for batch in batch_passages(passages):
            for item, answers, windows in self._build_translated_examples(batch):
                yield (item, []) if answers is None else (item._replace(answers=answers), windows)


class AlignerReader(TranslatingReader):
    """Reads the passage beside a source reader's back-translated answer, in place of the question.

    The Verifier reads the question too.
    """

    def require_trained(self) -> None:
        if not self.metadata.trained:
            raise InputError(
                f"The {self.settings.method} has to learn from some gold answers first: "
                f"python -m spacy xmrc train OUT --config {self.settings.method} --train FILE"
            )

    def build_windows(self, passages: Iterable[Passage]) -> Iterator[list[Window]]:
        for batch in batch_passages(passages):
            results = iter(
                self.read_back_translated(self.helpers["source_reader"], batch, SpanQuery())
            )
            hinted_passages = [
                passage._replace(
                    items=tuple(self._add_hint(i, *next(results)) for i in passage.items)
                )
                for passage in batch
            ]
            yield from self.reader.build_windows(hinted_passages)

    def _add_hint(
        self, item: Item, prediction: RawPrediction, projected: Sequence[ProjectedSpan]
    ) -> Item:
        if not projected:
            return item
        hint = projected[0].translated_text.strip() or prediction.answers[0].text
        if self.settings.method == "verifier":
            # Truncate the hint, so that the question fits in max_question.
            max_hint_tokens = self.window_config.max_question // 2
            (tokens,) = self.tokenizer([hint])
            hint = (
                hint[: tokens.starts[max_hint_tokens]]
                if len(tokens.ids) > max_hint_tokens
                else hint
            )
            hint = f"{hint} # {item.question.text}"
        return item._replace(question=item.question._replace(text=hint))
