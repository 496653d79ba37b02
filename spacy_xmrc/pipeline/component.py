"""The `xmrc_qa` pipeline component."""

import configparser
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import srsly
from spacy.language import Language
from spacy.pipeline import TrainablePipe
from spacy.tokens import Doc
from spacy.training import Example, validate_examples
from spacy.vocab import Vocab
from thinc.api import Config, Model, Optimizer

from ..abstention.policy import AbstentionPolicy, validate_min_score
from ..errors import InputError
from ..extensions import (
    ANSWERS_KEY,
    copy_spans,
    get_passage,
    install_extensions,
    install_retokenizer,
    set_passage,
    set_spans,
)
from ..records import Item, Passage, iter_items
from .discovery import FACTORY_NAME, READER_DIRECTORY
from .final_evaluation import add_final_evaluation
from .shim import ReaderShim
from .standing_questions import (
    QUESTIONS_FILE,
    QuestionSettings,
    find_overrides,
    parse_standing_question,
    read_standing_questions,
)

if TYPE_CHECKING:
    from ..reader.decoding import RawPrediction
    from ..reader.model import Reader
    from ..reader.optimization.step import GradientAccumulator


@Language.factory(
    FACTORY_NAME,
    assigns=["doc._.answers", "doc._.answerability", "doc.spans"],
    default_config={
        "model": {"@architectures": "spacy-xmrc.Reader.v1", "name": "starter"},
        "questions": {},
        "spans_key": None,
        "top_k": 1,
        "always_answer": None,
        "min_score": None,
        "scorer": {"@scorers": "spacy-xmrc.Scorer.v1"},
    },
    default_score_weights={"xmrc_f1": 1.0, "xmrc_em": 0.0},
)
def make_xmrc_qa(
    nlp: Language,
    name: str,
    model: Model,
    questions: dict[str, Any],
    spans_key: str | None,
    top_k: int,
    always_answer: bool | None,
    min_score: float | None,
    scorer: Callable | None,
) -> "QuestionAnswerer":
    try:
        Config().from_str(Config({"questions": questions}).to_str())
    except (ValueError, configparser.Error) as error:
        raise InputError(
            "spaCy could not save these standing questions in its config, which reserves ${...} "
            "in texts and : or = in labels. Give them to the component's set_questions instead."
        ) from error
    cast(ReaderShim, model.shims[0]).pipeline_lang = nlp.lang
    return QuestionAnswerer(
        nlp.vocab,
        model,
        name,
        questions=questions,
        spans_key=spans_key,
        top_k=top_k,
        always_answer=always_answer,
        min_score=min_score,
        scorer=scorer,
    )


class QuestionAnswerer(TrainablePipe):
    """Answers the questions on each Doc, or the same standing questions of every Doc.

        nlp.add_pipe("xmrc_qa")
        doc = nlp.make_doc("Mara moved to Oslo.")
        doc._.questions = "Where did Mara move?"
        nlp(doc)._.answers

    questions: standing questions by span label. With any, only `doc.spans` is written.
    spans_key: by default "answers", or the component's name for standing questions.
    always_answer: `None` leaves it to the reader whether it may abstain.
    min_score: return only answers at least this likely to be right; `None` is the reader's own
        threshold.
    """

    def __init__(
        self,
        vocab: Vocab,
        model: Model,
        name: str = FACTORY_NAME,
        *,
        questions: QuestionSettings | None = None,
        spans_key: str | None = None,
        top_k: int = 1,
        always_answer: bool | None = None,
        min_score: float | None = None,
        scorer: Callable | None = None,
    ) -> None:
        super().__init__(vocab, model, name)
        self.spans_key = spans_key
        self.top_k = _validate_top_k(top_k)
        self.always_answer = always_answer
        self.min_score = validate_min_score(min_score)
        self.scorer = scorer
        self._configured_questions = dict(questions or {})
        self.set_questions(self._configured_questions)
        install_retokenizer()

    @property
    def shim(self) -> ReaderShim:
        return cast(ReaderShim, self.model.shims[0])

    @property
    def reader(self) -> "Reader":
        """The reader, whose weights load on first use."""
        return self.shim.reader

    @property
    def accumulator(self) -> "GradientAccumulator":
        """The reader's gradients and optimizer state, which are allocated on first use."""
        return self.shim.accumulator

    @property
    def questions(self) -> dict[str, Any]:
        return {label: standing.to_setting() for label, standing in self._standing.items()}

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(self._standing)

    def set_questions(self, questions: QuestionSettings) -> None:
        """Replace the standing questions. With none, the component reads `doc._.questions`."""
        self._standing = {
            label: parse_standing_question(label, setting) for label, setting in questions.items()
        }
        if not self._standing:
            install_extensions()

    def answer_passages(
        self, passages: Sequence[Passage], *, top_k: int | None = None
    ) -> Iterator[Passage]:
        """The passages with predictions in place of any answers they had. No Docs are built."""
        if not any(passage.items for passage in passages):
            yield from passages
            return
        top_k = self.top_k if top_k is None else _validate_top_k(top_k)
        predictions = self.reader.read(passages, top_k=top_k)
        for passage in passages:
            yield self.apply_predictions(passage, islice(predictions, len(passage.items)))

    def apply_predictions(
        self,
        passage: Passage,
        predictions: Iterable["RawPrediction"],
        *,
        always_answer: bool = False,
    ) -> Passage:
        """The passage with the calibrated answers that pass the threshold."""
        policy = self.policy.apply_settings(always_answer=True) if always_answer else self.policy
        return policy.select_answers(passage, predictions, default_lang=self.vocab.lang)

    @property
    def policy(self) -> AbstentionPolicy:
        """The reader's abstention policy, under this component's settings."""
        stored = self.reader.metadata.abstention
        return stored.apply_settings(always_answer=self.always_answer, min_score=self.min_score)

    @property
    def may_abstain(self) -> bool:
        return self.policy.may_abstain

    def predict(self, docs: Iterable[Doc]) -> list[Passage]:
        if self._standing:
            return list(self._answer_standing_questions([doc.text for doc in docs]))
        return list(self.answer_passages([get_passage(doc) for doc in docs]))

    def _answer_standing_questions(self, texts: Sequence[str]) -> Iterator[Passage]:
        """Each question is decided by its own `min_score`, if it has one."""
        standing = self._standing.values()
        items = tuple(Item(setting.to_question()) for setting in standing)
        policies = [self.policy.apply_settings(min_score=setting.min_score) for setting in standing]
        predictions = self.reader.read([Passage(text, items) for text in texts], top_k=self.top_k)
        for text in texts:
            answered = [
                policy.select_answers(
                    Passage(text, (item,)), [next(predictions)], default_lang=self.vocab.lang
                )
                for item, policy in zip(items, policies, strict=True)
            ]
            yield Passage(text, tuple(iter_items(answered)))

    def set_annotations(self, docs: Iterable[Doc], scores: Sequence[Passage]) -> None:
        for doc, passage in zip(docs, scores, strict=True):
            if self._standing:
                set_spans(doc, self.spans_key or self.name, self.labels, passage.items)
            elif passage.items:
                self._set_answers(doc, passage)

    def _set_answers(self, doc: Doc, passage: Passage) -> None:
        """Components that share a spans key also keep their spans under their own names."""
        key = self.spans_key or ANSWERS_KEY
        previous_name = doc.spans[key].attrs.get("component") if key in doc.spans else None
        if previous_name not in (None, self.name):
            copy_spans(doc, key, previous_name)
            set_passage(doc, passage, spans_key=self.name)
        set_passage(doc, passage, spans_key=key)
        doc.spans[key].attrs["component"] = self.name

    def initialize(
        self,
        get_examples: Callable[[], Iterable[Example]] | None = None,
        *,
        nlp: Language | None = None,
        transformer: Any = None,
    ) -> None:
        """Load the weights, and leave alone any that were restored or trained.

        transformer: a spacy-transformers component, or its name, to copy the encoder from.
        """
        if nlp is not None:
            add_final_evaluation(nlp)
        if transformer is None or self.shim.has_own_weights:
            _ = self.reader
            return
        if isinstance(transformer, str):
            if nlp is None:
                raise InputError("To name a transformer, pass nlp too; or pass the component.")
            transformer = nlp.get_pipe(transformer)
        if transformer.model.transformer is None:
            raise InputError(f"Put '{transformer.name}' before '{self.name}', and initialize it.")
        self.shim.copy_encoder(transformer.model.transformer, transformer.model.tokenizer)

    def update(
        self,
        examples: Iterable[Example],
        *,
        drop: float = 0.0,
        sgd: Optimizer | None = None,
        losses: dict[str, float] | None = None,
    ) -> dict[str, float]:
        """Accumulate the gradients of the references' answers; `finish_update` applies them."""
        losses = {} if losses is None else losses
        losses.setdefault(self.name, 0.0)
        examples = list(examples)
        validate_examples(examples, "QuestionAnswerer.update")
        # spaCy's own corpus reader leaves the questions off `predicted`.
        passages = [get_passage(example.reference) for example in examples]
        if not any(item.is_trainable for item in iter_items(passages)):
            warnings.warn(f"'{self.name}' found no labelled question in a batch.", stacklevel=1)
            return losses
        accumulator = self.accumulator
        windows = [
            window for _, labelled in accumulator.label_passages(passages) for window in labelled
        ]
        losses[self.name] += float(accumulator.accumulate(windows, dropout=drop))
        if sgd:
            self.finish_update(sgd)
        return losses

    def score(self, examples: Iterable[Example], **kwargs: Any) -> dict[str, Any]:
        if self.scorer is None or self._standing:
            return {}
        examples = list(examples)
        gold = [get_passage(example.reference) for example in examples]
        predicted = [get_passage(example.predicted) for example in examples]
        # `spacy evaluate` ran the pipeline on Docs with no questions, so ask them now.
        missing_indices = [
            i for i, passage in enumerate(predicted) if not _has_all_predictions(passage, gold[i])
        ]
        for index, passage in zip(
            missing_indices, self.answer_passages([gold[i] for i in missing_indices]), strict=True
        ):
            predicted[index] = passage
        return self.scorer(gold, predicted)

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        Path(path).mkdir(parents=True, exist_ok=True)
        # Not left to the config, which doubles "$" on each save and mangles some labels.
        srsly.write_json(Path(path, QUESTIONS_FILE), self.questions)
        if "model" not in exclude:
            self.shim.to_disk(Path(path, READER_DIRECTORY))

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> "QuestionAnswerer":
        overrides = find_overrides(Path(path), self._configured_questions)
        self.set_questions(read_standing_questions(Path(path)) | overrides)
        if "model" not in exclude:
            self.shim.from_disk(Path(path, READER_DIRECTORY))
        return self

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        model = None if "model" in exclude else self.shim.to_bytes()
        return srsly.msgpack_dumps({"questions": self.questions, "model": model})

    def from_bytes(self, data: bytes, *, exclude: Iterable[str] = ()) -> "QuestionAnswerer":
        stored = cast(dict[str, Any], srsly.msgpack_loads(data))
        self.set_questions(stored["questions"])
        if stored["model"] is not None and "model" not in exclude:
            self.shim.from_bytes(stored["model"])
        return self


def _validate_top_k(top_k: int) -> int:
    if top_k < 1:
        raise InputError(f"top_k must be at least 1, not {top_k}.")
    return top_k


def _has_all_predictions(predicted: Passage, gold: Passage) -> bool:
    answered = [item.question for item in predicted.items if item.is_predicted]
    return answered == [item.question for item in gold.items]
