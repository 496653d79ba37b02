import unicodedata

import pytest

from spacy_xmrc.evaluation.schemes import get_scheme


@pytest.mark.parametrize("scheme", ["words", "char"])
@pytest.mark.parametrize("text", ["Hà Nội", "École", "서울", "がっこう"])
def test_our_schemes_ignore_the_unicode_normal_form(scheme, text):
    composed, decomposed = (unicodedata.normalize(form, text) for form in ("NFC", "NFD"))
    assert composed != decomposed
    assert get_scheme(scheme).score(decomposed, [composed]) == (1, 1)
    assert get_scheme(scheme).score(composed, [decomposed]) == (1, 1)
