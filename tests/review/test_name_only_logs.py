"""A journal whose export identifies authors and editors by name only."""

import pytest

import pseudosiamese

pytestmark = pytest.mark.slow

EXPORT = """稿号,收稿日期,全部作者,通信作者,通信作者邮箱,责任编辑,外审专家,专家邮箱,审回日期
001,2024-03-05,"张三1,2 李　四1 王五2",张三,z@a.cn,陈志,张三,z@a.cn；zs@qq.com,2024-03-09
002,2024-03-06,赵六,孙七,s@b.cn,陈志,周八,zhou@c.cn,2024-03-29
"""


@pytest.fixture
def db(tmp_path):
    (tmp_path / "export.csv").write_text(EXPORT, encoding="utf-8")
    pseudosiamese.nightly(tmp_path / "export.csv", db=tmp_path / "review.db", out=tmp_path / "digests")
    return tmp_path / "review.db"


def test_case_lists_author_names_and_is_hidden_from_authors(editor, create_editor):
    assert '<p id="byline">张三; 李四; 王五</p>' in editor.get("/case?id=001").text
    assert "张三; 李四; 王五" in editor.get("/case/file?id=001").text
    assert "self_review" in [
        evidence["reasons"][0]["signal"] for evidence in editor.get_json("submissions/001")["evidence"]
    ]
    first_node_roles = [
        editor.get_json(f"submissions/{submission_id}")["graph"]["writers"][0]["parts"]
        for submission_id in ("001", "002")
    ]
    assert first_node_roles == [["author"], ["submitter"]]
    coauthor = create_editor("li@example.org", name="李四")
    assert [coauthor.get(f"/case?id={submission_id}").status_code for submission_id in ("001", "002")] == [
        404,
        200,
    ]
