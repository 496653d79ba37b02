"""All that the pipeline uses of this package. It finds the plugin in spaCy's registry."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from spacy.util import registry

from .settings import TranslationConfig

if TYPE_CHECKING:
    from ..reader.model import Reader


@registry.misc("spacy-xmrc.TranslationPlugin.v1")
class TranslationPlugin:
    """The factory is imported on use, because importing transformers' models takes seconds."""

    def validate_settings(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        return TranslationConfig.merge_with_saved(settings).get_explicit_values()

    def list_translator_options(self, settings: Mapping[str, Any]) -> list[str]:
        return list(TranslationConfig.merge_with_saved(settings).options)

    def build_reader(self, *args: Any, **options: Any) -> "Reader":
        from .factory import build_translating_reader

        return build_translating_reader(*args, **options)

    def reload_translator(self, reader: "Reader") -> None:
        from .factory import reload_translator

        reload_translator(reader)
