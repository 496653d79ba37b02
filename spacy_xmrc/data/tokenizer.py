"""The spaCy tokenizer of the pipelines and DocBins that we build."""

import re
from collections.abc import Callable

from spacy.language import Language
from spacy.tokenizer import Tokenizer
from spacy.util import (
    compile_infix_regex,
    compile_prefix_regex,
    compile_suffix_regex,
    get_lang_class,
    registry,
)

from ..text.scripts import UNSPACED_BLOCKS
from .limits import MAX_PASSAGE_CHARS


@registry.tokenizers("spacy-xmrc.Tokenizer.v1")
def create_tokenizer() -> Callable[[Language], Tokenizer]:
    """Splits unspaced scripts by character, so spans are exact with no segmenter installed."""

    def build_tokenizer(nlp: Language) -> Tokenizer:
        # spaCy's own limit guards the parser's memory, and a reader needs no parser.
        nlp.max_length = MAX_PASSAGE_CHARS
        rules = nlp.Defaults
        around_characters = f"(?<=[{UNSPACED_BLOCKS}])|(?=[{UNSPACED_BLOCKS}])"
        return Tokenizer(
            nlp.vocab,
            # Affix splitting takes quadratic time on a long run of symbols, so it is one token.
            token_match=re.compile(f"[^{UNSPACED_BLOCKS}]{{200,}}$").match,
            prefix_search=compile_prefix_regex(rules.prefixes or ()).search,
            suffix_search=compile_suffix_regex(rules.suffixes or ()).search,
            infix_finditer=compile_infix_regex(
                [around_characters, *(rules.infixes or ())]
            ).finditer,
        )

    return build_tokenizer


def create_blank_pipeline() -> Language:
    """An empty multilingual pipeline with our tokenizer."""
    config = {"nlp": {"tokenizer": {"@tokenizers": "spacy-xmrc.Tokenizer.v1"}, "batch_size": 128}}
    return get_lang_class("xx").from_config(config)
