"""Write a report: a self-contained HTML page, and its figures as JSON."""

import json
from base64 import b64encode
from hashlib import sha256
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from ..evaluation.question_types import QuestionTypeClassifier
from ..selftraining.run_directory import REPORT_FILES
from ..storage.atomic import write_json
from ..storage.guard import OutputGuard
from .advice import build_advice
from .examples import build_examples
from .figures import compute_figures
from .plots import render_plots
from .run_files import FinishedRun
from .type_analysis import MAX_CLASSIFIED_ANSWERS, MIN_GROUP_QUESTIONS, TypeClassifier

_TEMPLATES = Path(__file__).with_name("templates")


def write_report(directory: Path, *, pipeline: str | None, cues: Path | None) -> tuple[Path, str]:
    """The page's path, and its verdict."""
    run, classifier = FinishedRun(directory), TypeClassifier(QuestionTypeClassifier(cues), pipeline)
    page_path, json_path = (directory / name for name in REPORT_FILES)
    guard = OutputGuard("report", inputs=[cues], models=[pipeline], defer_unrecorded=True)
    guard.check_files(page_path, json_path)
    figures = compute_figures(run, classifier)
    advice = build_advice(figures)
    script = (_TEMPLATES / "browser.js").read_text(encoding="utf-8")
    examples = json.dumps(
        build_examples(run, classifier), ensure_ascii=False, separators=(",", ":")
    )
    environment = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = environment.get_template("report.html").stream(
        title=directory.resolve().name,
        run=figures,
        advice=advice,
        plots={name: Markup(svg) for name, svg in render_plots(figures).items()},
        min_group_questions=MIN_GROUP_QUESTIONS,
        max_classified_answers=MAX_CLASSIFIED_ANSWERS,
        # Jinja's tojson would write each Chinese character as six. Only "<" can end a script.
        examples=Markup(examples.replace("<", "\\u003c")),
        script=Markup(script),
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
    )
    with guard.write_files(page_path, json_path) as (staged_page, staged_json):
        page.dump(str(staged_page), encoding="utf-8")
        write_json(staged_json, figures | {"advice": advice._asdict()})
    return page_path, advice.verdict
