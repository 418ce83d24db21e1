"""English and Chinese translations."""

import re
from pathlib import Path
from string import Formatter

import pytest
from babel.messages.extract import DEFAULT_KEYWORDS, extract_from_dir
from babel.messages.pofile import read_po

import pseudosiamese
from etl.signals import SIGNALS
from pseudosiamese.review.i18n import CATALOG_PATH
from tests.review.publisher import DUPLICATES

CHINESE = re.compile("[\u4e00-\u9fff]")


def test_catalog_translates_every_message():
    methods = [("**.py", "python"), ("review/templates/*", "jinja2"), ("web/templates/*", "jinja2")]
    methods += [("ablation/templates/*.html", "jinja2")]
    extracted = extract_from_dir(Path(pseudosiamese.__file__).parent, methods, keywords=DEFAULT_KEYWORDS)
    with CATALOG_PATH.open("rb") as file:
        catalog = {message.id: message for message in read_po(file) if message.id}
    assert {message for _, _, message, _, _ in extracted} == set(catalog)
    for english, message in catalog.items():
        english, chinese = (text if isinstance(text, str) else text[0] for text in (english, message.string))
        assert chinese, english
        assert set(re.findall(r"%\(\w+\)\w", english)) == set(re.findall(r"%\(\w+\)\w", chinese))


@pytest.mark.parametrize("signal", SIGNALS.values(), ids=SIGNALS)
def test_signal_translation_has_same_placeholders(signal):
    for localized_text in (signal.title, signal.sentence, signal.innocent):
        assert CHINESE.search(localized_text.zh)
        assert not CHINESE.search(localized_text.en)
    english, chinese = (
        {field[1:3] for field in Formatter().parse(text) if field[1]} for text in signal.sentence
    )
    assert english == chinese


def test_language_choice_overrides_accept_language(editor):
    editor.headers["Accept-Language"] = "zh-CN,zh;q=0.9,en;q=0.8"
    assert '<html lang="zh-CN">' in editor.get("/").text
    editor.get("/?language=en")
    assert '<html lang="en">' in editor.get("/").text
    assert CHINESE.search(editor.get_queue(language="zh")[DUPLICATES[0]]["reason"])
