"""Translate passages and questions, and project spans in either direction."""

import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import groupby, islice, pairwise
from typing import NamedTuple

from ...console import format_count, format_names
from ...errors import InputError
from ...reader.tokenization import expand_to_graphemes
from ...records import Answer, Item, Passage, Question
from ...text.language_tags import LanguageTag
from ...text.languages import LETTER, UNKNOWN_LANGUAGE, detect_passage_languages, is_english
from ..settings import TranslationConfig
from ..translators.base import Translator
from .fuzzy_matching import NO_MATCH, Match, match_characters, match_words
from .parallel_text import ParallelText, SegmentedText, find_sentence_boundaries

# Below this, a match is too poor to be a label.
_MIN_LABEL_SIMILARITY = 0.4

AlignSpans = Callable[[ParallelText, Answer], Match]
# A text, its language and the target language.
_Job = tuple[str, str, str]


class TranslatedExample(NamedTuple):
    """A question and its passage in the other language.

    parallel: starts from the original. stored_answers: a file's own answers in the translation.
    """

    parallel: ParallelText
    question: Question
    stored_answers: tuple[Answer, ...] | None = None


class ProjectedSpan(NamedTuple):
    """translated_text: the span's translation, which need not occur in the text.

    answer: the span in the text.
    """

    translated_text: str
    answer: Answer | None
    similarity: float


class _TranslationPlan(NamedTuple):
    """What a passage needs translated. Each question comes with any translation made beforehand."""

    side: SegmentedText
    sentences: list[_Job]
    questions: list[tuple[Question, _Job, Passage | None]]


def format_question_name(question: Question) -> str:
    return question.id or repr(question.text[:40])


def group_into_passages(examples: Iterable[TranslatedExample]) -> list[Passage]:
    """Neighbours with the same text share a passage, so that it is tokenized once."""
    return [
        Passage(side.text, tuple(Item(example.question) for example in group), lang=side.lang)
        for side, group in groupby(examples, key=lambda example: example.parallel.target)
    ]


class SpanProjector:
    """Translates into `settings.source_lang`. get_aligner: called for untranslated spans only."""

    def __init__(
        self,
        translator: Translator,
        settings: TranslationConfig,
        get_aligner: Callable[[], AlignSpans],
    ) -> None:
        self.translator, self._settings, self._get_aligner = translator, settings, get_aligner
        self._target_lang = settings.source_lang
        self.fallback_count = 0

    def translate_examples(self, passages: Sequence[Passage]) -> list[TranslatedExample | None]:
        """One for each question; `None` if its translation, or its passage's, came out empty."""
        plans = list(map(self._plan_translation, passages))
        jobs: dict[_Job, Question] = {}
        for plan in plans:
            pending = [(question, job) for question, job, stored in plan.questions if not stored]
            for question, job in pending:
                jobs.setdefault(job, question)
            for job in plan.sentences if pending else ():
                jobs.setdefault(job, pending[0][0])
        translated = self._translate_jobs(jobs)
        if missing := next((job for job in jobs if translated[job] is None), None):
            raise InputError(
                f"Question {format_question_name(jobs[missing])}: the translations have neither "
                f"that question nor the text {missing[0][:60]!r}. "
                "Add it, or name a model as translation.rest."
            )
        return [example for plan in plans for example in self._build_examples(plan, translated)]

    def _plan_translation(self, passage: Passage) -> _TranslationPlan:
        lang, target_lang = self._resolve_language(passage), self._target_lang
        side = SegmentedText(passage.text, lang, find_sentence_boundaries(passage.text))
        texts = (" ".join(passage.text[a:b].split()) for a, b in pairwise(side.boundaries))
        is_foreign = not self._is_target_language(lang)
        sentences = [(text, lang, target_lang) for text in texts] if is_foreign else []
        questions = []
        for item in passage.items:
            job = (item.question.text, item.question.lang or lang, target_lang)
            needs_translation = is_foreign or not self._is_target_language(job[1])
            stored = self.translator.find_example(passage, item) if needs_translation else None
            questions.append((item.question, job, stored))
        return _TranslationPlan(side, sentences, questions)

    def _build_examples(
        self, plan: _TranslationPlan, translated: Mapping[_Job, str | None]
    ) -> Iterator[TranslatedExample | None]:
        side = plan.side
        join_sentences = cache(lambda: self._join_sentences(side, plan.sentences, translated))
        align_sentences = cache(
            lambda text: ParallelText.from_texts(side.text, side.lang, text, self._target_lang)
        )
        for question, job, stored in plan.questions:
            if stored is None:
                parallel, text, answers = join_sentences(), translated[job] or "", None
            else:
                has_text = side.text.strip() and stored.text.strip()
                parallel = align_sentences(stored.text) if has_text else None
                (item,) = stored.items
                text, answers = item.question.text, None if item.is_predicted else item.answers
            if parallel and (text.strip() or not question.text.strip()):
                translated_question = question._replace(text=text, lang=self._target_lang)
                yield TranslatedExample(parallel, translated_question, answers)
            else:
                yield None

    def translate_or_keep(self, passages: Sequence[Passage]) -> list[TranslatedExample]:
        """A question that could not be translated is counted, and kept as it is."""
        originals = [(p.text, item.question) for p in passages for item in p.items]
        examples, failed = [], []
        for (text, question), example in zip(
            originals, self.translate_examples(passages), strict=True
        ):
            if example is None:
                failed.append(question)
                parallel = ParallelText.from_untranslated(text, UNKNOWN_LANGUAGE)
                example = TranslatedExample(parallel, question)
            examples.append(example)
        self.count_fallbacks(failed, "a translation was empty")
        return examples

    def count_fallbacks(self, questions: Sequence[Question], reason: str) -> None:
        if questions:
            self.fallback_count += len(questions)
            warnings.warn(
                f"Read {format_count(len(questions), 'question')} untranslated "
                f"({self.fallback_count} so far), since {reason}: "
                f"{format_names(list(map(format_question_name, questions)))}",
                stacklevel=1,
            )

    def _is_target_language(self, lang: str) -> bool:
        return LanguageTag.parse(lang) == LanguageTag.parse(self._target_lang)

    def _resolve_language(self, passage: Passage) -> str:
        """Detected from this passage alone, so that its answers do not depend on the batch."""
        if passage.lang and passage.lang not in ("xx", UNKNOWN_LANGUAGE):
            return passage.lang
        if is_english(passage.text):  # source data seldom states its language
            return "en"
        (lang,) = detect_passage_languages([Passage(passage.text)])
        if lang in ("en", UNKNOWN_LANGUAGE):
            question_langs = (item.question.lang for item in passage.items)
            lang = next(filter(None, question_langs), UNKNOWN_LANGUAGE)
        return self._settings.lang or lang

    def _join_sentences(
        self, side: SegmentedText, sentences: Sequence[_Job], translated: Mapping[_Job, str | None]
    ) -> ParallelText | None:
        if not sentences:
            return ParallelText.from_untranslated(side.text, side.lang)
        parts = [(translated[job] or "").strip() for job in sentences]
        if any(job[0] and not part for job, part in zip(sentences, parts, strict=True)):
            return None
        return ParallelText.from_sentences(side, parts, self._target_lang)

    def _translate_jobs(self, jobs: Mapping[_Job, Question]) -> dict[_Job, str | None]:
        translated: dict[_Job, str | None] = {}
        directions = defaultdict(list)
        for job in jobs:
            text, source, target = job
            if LETTER.search(text) and LanguageTag.parse(source) != LanguageTag.parse(target):
                directions[source, target].append(job)
            else:
                translated[job] = text
        for direction, group in directions.items():
            try:
                translations = self.translator([job[0] for job in group], *direction)
            except InputError as error:
                name = format_question_name(jobs[group[0]])
                raise InputError(f"Question {name}: {error}") from error
            translated.update(zip(group, translations, strict=True))
        return translated

    def project_spans(
        self, spans: Sequence[tuple[ParallelText, Answer, Question]]
    ) -> list[ProjectedSpan]:
        """Project each span from its parallel text's source to the most similar target span."""
        jobs = [(answer.text, p.source.lang, p.target.lang) for p, answer, _ in spans]
        required = {
            job: question
            for job, (parallel, _, question) in zip(jobs, spans, strict=True)
            if self._settings.method != "word_align" and parallel.source != parallel.target
        }
        translated = self._translate_jobs(required)
        return [
            self._project_span(parallel, answer, translated.get(job))
            for job, (parallel, answer, _) in zip(jobs, spans, strict=True)
        ]

    def _project_span(
        self, parallel: ParallelText, answer: Answer, translated_text: str | None
    ) -> ProjectedSpan:
        text = parallel.target.text
        if parallel.source.text == text:
            return ProjectedSpan(answer.text, answer, 1.0)
        if translated_text is None:
            match = self._get_aligner()(parallel, answer)
        elif self._settings.method == "simple_match":
            match = match_characters(text, translated_text)
        else:
            source_range, target_range = parallel.find_answer_context(answer)
            offset = (answer.start_char + answer.end_char) / 2 - source_range.start
            position = offset / len(source_range)
            # A name is often best left as it is.
            match = match_words(text, target_range, [translated_text, answer.text], position)
        span = expand_to_graphemes(text, match.start, match.end) if match != NO_MATCH else None
        located = span and Answer(text[span[0] : span[1]], *span, answer.score)
        translated_text = translated_text or (located.text if located else "")
        return ProjectedSpan(translated_text, located, match.similarity)

    def project_labels(
        self, items: Sequence[Item], examples: Sequence[TranslatedExample]
    ) -> list[tuple[Answer, ...] | None]:
        """Each item's answers in its translation; `None` if it has none that can be projected."""

        def uses_stored_answers(item: Item, example: TranslatedExample) -> bool:
            # With a pseudo-label, the file's gold answer would be a leak.
            return bool(item.answers and example.stored_answers) and not item.is_predicted

        pairs = list(zip(items, examples, strict=True))
        spans = [
            (example.parallel, answer, item.question)
            for item, example in pairs
            if not uses_stored_answers(item, example)
            for answer in item.answers or ()
        ]
        projected = (
            span.answer if span.similarity >= _MIN_LABEL_SIMILARITY else None
            for span in self.project_spans(spans)
        )
        labels = []
        for item, example in pairs:
            if uses_stored_answers(item, example):
                labels.append(example.stored_answers)
            elif not item.answers:
                labels.append(item.answers)
            else:
                answers = list(islice(projected, len(item.answers)))
                # A teacher's other predictions are not a label without its best one.
                is_usable = answers[0] if item.is_predicted else any(answers)
                labels.append(tuple(filter(None, answers)) if is_usable else None)
        return labels
