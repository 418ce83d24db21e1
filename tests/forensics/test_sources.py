import gzip

import docx
import pandas as pd
import pytest
from matplotlib.figure import Figure

from pseudosiamese import InputError, text


def save_spreadsheet_export(table, path):
    body = table.rename(columns=str.upper).to_csv(sep=";", index=False, lineterminator="\r\n")
    path.write_text("Signed reports;\r\n;\r\n" + body, encoding="utf-8-sig", newline="")


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("texts.csv", save_spreadsheet_export),
        ("texts.csv.gz", lambda table, path: table.to_csv(path, index=False)),
        ("texts.xlsx", lambda table, path: table.to_excel(path, index=False)),
        ("texts.parquet", lambda table, path: table.to_parquet(path)),
        ("texts.jsonl", lambda table, path: table.to_json(path, orient="records", lines=True)),
    ],
)
def test_predict_gives_same_result_for_each_table_format(factory, attribution_model, tmp_path, name, save):
    test_table = factory.make_labelled(2)
    save(test_table, tmp_path / name)
    actual, expected = (
        text.predict(source, attribution_model).drop(columns="id") for source in (tmp_path / name, test_table)
    )
    pd.testing.assert_frame_equal(actual, expected)


def test_predict_reads_text_docx_and_pdf_files(factory, attribution_model, tmp_path):
    (tmp_path / "a.txt").write_text(factory.make_text("Ada"), encoding="utf-16")
    form = docx.Document()
    form.add_table(1, 1).cell(0, 0).text = factory.make_text("Ben")
    form.save(tmp_path / "b.docx")
    page = Figure((8, 3))
    page.text(0.02, 0.2, "\n".join(factory.make_text("Cai", 12) for _ in range(6)))
    page.savefig(tmp_path / "c.pdf")
    predictions = text.predict(tmp_path, attribution_model)
    assert predictions[["id", "prediction"]].to_numpy().tolist() == [
        ["a.txt", "Ada"],
        ["b.docx", "Ben"],
        ["c.pdf", "Cai"],
    ]


def test_train_uses_subdirectories_as_labels(factory, tmp_path):
    for number, (content, label) in enumerate(factory.make_labelled(3).to_numpy()):
        (tmp_path / "train" / label).mkdir(parents=True, exist_ok=True)
        (tmp_path / "train" / label / f"{number}.txt").write_text(content)
    assert text.train("attribute", tmp_path / "train", tmp_path / "m").examples == {
        "Ada": 3,
        "Ben": 3,
        "Cai": 3,
    }


def test_predict_verifies_all_document_pairs_in_directory(factory, tmp_path):
    text.train("verify", factory.make_pairs(), tmp_path / "m")
    for name, author in {"1.txt": "Ada", "2.txt": "Ben", "3.txt": "Ada"}.items():
        (tmp_path / name).write_text(factory.make_text(author))
    predictions = text.predict(tmp_path, tmp_path / "m").set_index("id")["prediction"]
    assert predictions.to_dict() == {"1.txt;2.txt": 0, "1.txt;3.txt": 1, "2.txt;3.txt": 0}


def test_train_merges_label_case_and_drops_unlabelled_rows(factory, tmp_path, capsys):
    train_table = factory.make_labelled(4)
    train_table.loc[0, "label"], train_table.loc[1, "label"] = " ADA", None
    assert text.train("attribute", train_table, tmp_path).examples == {"Ada": 4, "Ben": 3, "Cai": 4}
    assert "left out 1 rows" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("task", "name", "content", "message"),
    [
        (
            "verify",
            "p.csv",
            b"text_a,text_b,same\na,b,1\nc,d,maybe\n",
            "p.csv, row 3, column 'same': 'maybe'",
        ),
        ("attribute", "t.csv", b"body,label\na,b\n", "t.csv has no column 'text', only 'body', 'label'"),
        ("attribute", "t.csv", b"text,Text,label\na,b,c\n", "two columns named 'text'"),
        ("attribute", "t.csv", b"", "t.csv is empty"),
        (
            "changes",
            "d.jsonl",
            b'{"paragraphs": ["a", "b"], "changes": [0, 1]}',
            "row 1, column 'changes': 2 values",
        ),
        (
            "changes",
            "d.jsonl",
            b'{"paragraphs": "a", "changes": []}',
            "column 'paragraphs': this is not a list",
        ),
        ("changes", "d.jsonl", b'\n{"paragraphs": [', "d.jsonl, line 2"),
        ("changes", "d.jsonl.gz", gzip.compress(b"{}\n" * 99)[:-9], "d.jsonl.gz, line"),
        ("classify", "r.pdf", b"%PDF-1.4 cut short", "r.pdf cannot be read"),
        ("classify", "r.docx", b"not a zip", "r.docx cannot be read"),
    ],
)
def test_train_reports_location_of_invalid_input(tmp_path, task, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        text.train(task, tmp_path / name, tmp_path / "model")
    assert not (tmp_path / "model").exists()
