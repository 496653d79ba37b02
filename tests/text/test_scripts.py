import re

import pytest

from spacy_xmrc.text.language_tags import LanguageTag
from spacy_xmrc.text.languages import CHARACTER_SCORED_LANGUAGES
from spacy_xmrc.text.scripts import ANY_UNSPACED, UNSPACED_BLOCKS


@pytest.mark.parametrize("lang", [*sorted(CHARACTER_SCORED_LANGUAGES), "en", "ar", "hi", "vi"])
def test_tokenizer_and_scorer_agree_on_which_scripts_are_unspaced(lang):
    letter = LanguageTag.parse(lang).native_name[0]
    expected = lang in CHARACTER_SCORED_LANGUAGES
    assert bool(ANY_UNSPACED.match(letter)) == expected
    assert bool(re.match(f"[{UNSPACED_BLOCKS}]", letter)) == expected
