import base64
import re
import shutil
from dataclasses import replace
from xml.etree import ElementTree

import pandas as pd
import pytest
from playwright.sync_api import sync_playwright
from pypdf import PdfReader

import pseudosiamese
from db.engine import begin_read, open_database
from db.repositories.editorial_log import read_log
from pseudosiamese.ablation.report import write_report
from tests.training.publisher import get_unlabelled_publisher

pytestmark = pytest.mark.slow

# Names of files, commands, metrics and the paper's author, which the Chinese page keeps.
UNTRANSLATED_WORDS = {"ablation", "csv", "train", "Brier", "Chen", "Dawen"}
MARKUP = "<script>document.title='run'</script>"
METRICS = ["accuracy", "precision", "recall", "f1", "average_precision", "roc_auc", "brier", "recall_at_2pct"]


@pytest.fixture
def publisher(tmp_path_factory, tmp_path):
    return get_unlabelled_publisher(tmp_path_factory).copy(tmp_path)


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    return tmp_path_factory.mktemp("report")


@pytest.fixture(scope="module")
def ablation(tmp_path_factory, directory):
    """On labels for all the misconduct and a third of the rest."""
    publisher = get_unlabelled_publisher(tmp_path_factory).copy(directory)
    publisher.load_labels(publisher.truth[publisher.truth["misconduct"] | (publisher.truth.index % 3 == 0)])
    return pseudosiamese.ablate(directory, db=publisher.db)


def test_the_table_has_the_three_roles_and_then_the_baselines(ablation, directory):
    table = pd.read_csv(directory / "ablation.csv").set_index("model")
    assert table.index[:10].tolist() == [
        *("author", "reviewer", "combined"),
        *("chance", "isolation_forest", "boosting_counts", "boosting_signals", "paper_as_printed"),
        *("plain_sum", "untrained"),
    ]
    assert {"starter", "shared_weights", "without_cosine"} < set(table.index)
    assert table.index.str.startswith("without_").sum() == 15
    assert table[METRICS].stack().between(0, 1).all()
    assert not table["simulated"].any()
    assert (table["caught"] + table["missed"] == ablation.misconduct.sum()).all()
    assert len(pseudosiamese.models(db=directory / "desk.db")) == 1


def test_each_role_finds_its_own_kind_and_both_find_most(ablation):
    quality, kinds = ablation.models["average_precision"], ablation.by_kind
    assert quality["combined"] > max(quality[["author", "reviewer", "isolation_forest", "paper_as_printed"]])
    assert quality["chance"] == pytest.approx(ablation.misconduct.mean())
    assert kinds.loc["duplicate", "author"] > kinds.loc["duplicate", "reviewer"]
    assert kinds.loc["fake_reviewer", "reviewer"] > kinds.loc["fake_reviewer", "author"]
    assert kinds["combined"].sum() == ablation.models.loc["combined", "caught"]
    assert ablation.scores.T.duplicated().sum() == 0
    assert quality[["plain_sum", "untrained"]].min() > quality["isolation_forest"]
    assert 0 < ablation.in_time.flagged <= ablation.in_time.undecided <= ablation.misconduct.sum()
    for groups in (ablation.by_journal, ablation.by_country):
        assert groups["false_alarms"].sum() == ablation.models.loc["combined", "false_alarms"]


def test_ablate_agrees_with_train_on_whether_labels_help(ablation, directory, tmp_path):
    training = pseudosiamese.train(db=shutil.copy(directory / "desk.db", tmp_path))
    answer = ablation.conclusions["Did the labels help?"]
    assert answer.startswith("Yes" if training.adopted else "No")
    assert training.why in answer


def test_labels_that_lean_to_the_flagged_are_said_to_flatter_recall(ablation):
    assert "flatters recall" in ablation.conclusions["What was tested?"]
    assert "clearly better than chance" in ablation.conclusions["Does it work?"]


def test_the_answers_say_what_they_rest_on(ablation):
    conclusions, sample = ablation.conclusions, ablation.sample
    assert 0 < sample.training_misconduct_count < sample.training_label_count
    assert "favours our model" in conclusions["Would a simpler method do as well?"]
    planted = replace(ablation, simulated=True).conclusions
    assert "favours" not in planted["Would a simpler method do as well?"]
    assert "clean" not in planted["Does it work?"]


@pytest.mark.parametrize(("each", "answer"), [(0, "too few false alarms"), (1, "As far as the test shows")])
def test_every_journal_is_shown_and_evenness_needs_false_alarms(ablation, tmp_path, each, answer):
    row = {"submissions": 50, "flagged": 3, "clean": 20, "false_alarms": each, "is_outlier": False}
    groups = pd.DataFrame(row, index=[f"Journal {number}" for number in range(20)])
    write_report(replace(ablation, by_journal=groups, by_country=groups[:1]), tmp_path)
    page = (tmp_path / "ablation.html").read_text()
    assert answer in page
    assert all(f"<th>{name}</th>" in page for name in groups.index)


def test_a_baseline_that_wins_is_named(ablation):
    models, combined_precision = ablation.models, ablation.models.loc["combined", "average_precision"]
    columns = ["average_precision", "average_precision_gap", "average_precision_gap_low"]
    models.loc["boosting_counts", columns] = combined_precision + 0.1, 0.1, 0.05
    conclusions = replace(ablation, table=models.reset_index()).conclusions[
        "Would a simpler method do as well?"
    ]
    assert "a baseline wins: gradient boosting on plain counts" in conclusions


def test_the_page_stands_alone_in_a_browser_and_on_paper(ablation, directory):
    if not shutil.which("chromium"):
        pytest.skip("Chromium is not installed")
    journals = ablation.by_journal.rename({ablation.by_journal.index[0]: MARKUP})
    write_report(replace(ablation, by_journal=journals), directory)
    with sync_playwright() as driver:
        page, requested_urls = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page(), []
        page.on("request", lambda request: requested_urls.append(request.url))
        page.set_viewport_size({"width": 390, "height": 800})
        page.goto((directory / "ablation.html").as_uri())
        text = page.inner_text("main")
        assert page.evaluate("[...document.images].filter(picture => picture.naturalWidth).length") == 5
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        page.pdf(path=directory / "ablation.pdf", format="A4")
    assert [url for url in requested_urls if not url.startswith("data:")] == [
        (directory / "ablation.html").as_uri()
    ]
    assert MARKUP in text.lower()
    assert all(answer in text for answer in ablation.conclusions.values())
    assert not re.search(r"\bnan\b|\b[SP]\d{3,}\b|imulated", text)
    assert "Do false alarms" in PdfReader(directory / "ablation.pdf").pages[0].extract_text()


@pytest.mark.parametrize("simulated", [False, True])
def test_chinese_page_and_plots_contain_no_english(ablation, directory, tmp_path, simulated):
    groups = ablation.by_journal[:1].assign(is_outlier=True).set_axis(["Not stated"])
    signals = ablation.signals.assign(lowered_in="the unnamed journal x0.25")
    chinese = replace(
        ablation,
        language="zh",
        simulated=simulated,
        by_journal=pd.concat([groups.set_axis(["<b>学报</b>"]), groups]),
        by_country=groups,
        training=replace(ablation.training, signals=signals),
        worth_adding=[(("events.ip", "people.email"), ["quick_acceptance"])],
    )
    write_report(chinese, tmp_path)
    page = (tmp_path / "ablation.html").read_text()
    plots = [ElementTree.fromstring(base64.b64decode(data)) for data in re.findall(r'base64,(.*?)"', page)]
    labels = [label.text for plot in plots for label in plot.findall(".//{*}text")]
    assert {"两者结合", "随机抽签", "去掉审稿速度", "评分"} < set(labels)
    assert ("模拟的不端行为" in labels) == simulated
    text = re.sub(r"<style>.*</style>|<[^>]*>", " ", page, flags=re.DOTALL)
    text = " ".join([text, *labels, *re.findall(r'alt="(.*?)"', page)])
    assert set(re.findall("[A-Za-z][a-z]{2,}", text)) <= UNTRANSLATED_WORDS
    assert '<html lang="zh-CN">' in page
    assert "<b>" not in page
    assert "每次登录的 IP 地址和作者和审稿人的邮箱" in page
    english = replace(chinese, language="en").conclusions
    for chinese_answer, english_answer in zip(chinese.conclusions.values(), english.values(), strict=True):
        assert sorted(re.findall(r"\d+", chinese_answer)) == sorted(re.findall(r"\d+", english_answer))
    assert (tmp_path / "ablation.csv").read_bytes() == (directory / "ablation.csv").read_bytes()


def test_english_page_describes_missing_columns_once(ablation, tmp_path):
    missing = [((f"authorships.{name}",), ["quick_acceptance"]) for name in ("added_at", "removed_at")]
    planted = replace(ablation, simulated=True, sample=replace(ablation.sample, stored_label_count=0))
    write_report(replace(planted, worth_adding=missing), tmp_path)
    page = (tmp_path / "ablation.html").read_text()
    assert page.count("<strong>The authors of each revision</strong>: Quick acceptance.") == 1
    assert "authorships." not in page
    assert "Simulated results" in page
    assert "There are no labels" in page


def test_unsupported_language_is_rejected_before_the_database_is_opened(tmp_path):
    with pytest.raises(pseudosiamese.PseudosiameseError, match="language='fr'"):
        pseudosiamese.ablate(tmp_path / "report", db=tmp_path / "missing.db", language="fr")


def test_shuffled_labels_show_chance(publisher, tmp_path):
    shuffled = publisher.truth[["label", "kind"]].sample(frac=1, random_state=0, ignore_index=True)
    ablation = pseudosiamese.ablate(tmp_path, db=publisher.load_labels(publisher.truth.assign(**shuffled)).db)
    assert ablation.table["roc_auc"].between(0.38, 0.62).all()
    assert "no better than chance" in ablation.conclusions["Does it work?"]
    assert "flatters" not in ablation.conclusions["What was tested?"]


def test_with_no_labels_misconduct_is_planted_into_a_copy(cli, tmp_path):
    tables = pseudosiamese.simulate(tmp_path / "log", 250, 1008, misconduct=0, complete=True).tables
    (tmp_path / "log" / "events.csv").unlink()
    pseudosiamese.ingest(tmp_path / "log", db=tmp_path / "desk.db")
    process = cli("ablate", "--db", "desk.db", "--out", "report", "--language", "zh")
    assert process.returncode == 0, process.stderr
    assert "目前没有标注" in process.stdout
    page = (tmp_path / "report" / "ablation.html").read_text()
    assert "模拟结果" in page
    assert "每次登录的 IP 地址" in page
    table = pd.read_csv(tmp_path / "report" / "ablation.csv").set_index("model")
    assert table["simulated"].all()
    assert table.loc["starter", "roc_auc"] > 0.7  # With 30 positives, its standard error is about 0.05.
    assert table.loc["without_author_access", "group"] == "not run"
    with begin_read(open_database(tmp_path / "desk.db")) as connection:
        stored = read_log(connection)
    assert (len(stored["people"]), len(stored["labels"])) == (len(tables["people"]), 0)


def test_a_log_too_short_to_plant_into_is_refused(tmp_path):
    (tmp_path / "submissions.csv").write_text("submission_id,submitted_at\na,2024-01-05\nb,2024-02-05\n")
    pseudosiamese.ingest(tmp_path / "submissions.csv", db=tmp_path / "desk.db")
    with pytest.raises(pseudosiamese.PseudosiameseError, match="no labels to test on"):
        pseudosiamese.ablate(tmp_path / "report", db=tmp_path / "desk.db")
    with pytest.raises(pseudosiamese.PseudosiameseError, match="is a file"):
        pseudosiamese.ablate(tmp_path / "submissions.csv", db=tmp_path / "desk.db")
