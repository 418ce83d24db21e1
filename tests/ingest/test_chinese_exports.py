"""Names, terms and layouts in the exports of Chinese editorial offices."""

import pandas as pd
import pytest

from etl.parsing.cells import clean_emails, clean_names
from etl.parsing.vocabularies import translate_terms


def build_series(values):
    return pd.Series(list(values), dtype="str")


@pytest.mark.parametrize(
    "expected",
    [
        dict.fromkeys(
            ["张三,李四", "张三；李四；", "张三\n李四", "张三/李四", "张　三，李 四"], "张三; 李四"
        ),
        dict.fromkeys(
            ["张三1,2，李四2*", "张三¹、李四²", "张三(北京大学)；李四（清华大学，北京）"], "张三; 李四"
        ),
        {"张三 李四 王五": "张三; 李四; 王五", "欧阳明　赵　六": "欧阳明; 赵六"},
        {"张三，教授，北京大学": "张三", "张三; Lee, Ann": "张三; Lee, Ann"},
        {"张三,买买提·艾力,Ann Lee": "张三; 买买提·艾力; Ann Lee"},
        {
            byline: byline
            for byline in ["山田 太郎; 鈴木 花子", "山田 太郎", "作者1; 作者27", "Wei Li (李伟)"]
        },
    ],
)
def test_clean_names_splits_chinese_bylines(expected):
    assert clean_names(build_series(expected)).tolist() == list(expected.values())


def test_clean_emails_handles_chinese_punctuation():
    raw_emails = [f"a@163.com{separator}b@qq.com" for separator in "；，、/　"]
    raw_emails += ["邮箱：a@163.com", "张三（a@163.com）", "ａ＠163.com", "a@163.com。"]
    assert set(clean_emails(build_series(raw_emails))) == {"a@163.com"}


@pytest.mark.parametrize(
    ("column", "expected", "terms"),
    [
        ("decision", "reject", "外审后退稿 主编终审退稿 不予采用 查重退稿（重复率高）"),
        ("decision", "accept", "终审录用 录用待发 已组版"),
        ("decision", "revise", "作者修改中 改后再审"),
        ("decision", "withdrawn", "自动撤稿 作者自撤"),
        ("decision", "open", "已送审 主编终审"),
        ("decision", "unknown", "初审录用 拟录用 待退稿 申请撤稿 不退稿 终审录用（大修后）"),
        ("recommendation", "accept", "同意录用 A.直接录用"),
        ("recommendation", "minor revision", "建议修改后发表 小修后可录用"),
        ("recommendation", "major revision", "3-修改后再审 大修后重审"),
        ("recommendation", "reject", "不同意发表 建议改投他刊"),
    ],
)
def test_translate_terms_parses_compound_terms(column, expected, terms):
    assert set(translate_terms(column, build_series(terms.split()), {}).fillna("unknown")) == {expected}


def test_ingest_drops_footer_and_removes_name_padding(desk):
    load = desk.load(
        export="""
        序号,稿号,来稿日期,责任编辑,外审专家,专家意见
        1,001,2024-03-05,陈志,李　四,修改后发表
        ,,,,王五,不宜发表
        2,002,2024-03-06,陈　志,李四,同意录用
        合计,,,,3,
        制表人：王芳,,,,,
        """
    )
    assert load.problems.empty
    assert desk.column("submissions", "editor_id") == ["陈志", "陈志"]
    assert set(desk.cells("reviews", "submission_id", "reviewer_id", "recommendation", "text")) == {
        ("001", "李四", "minor revision", None),
        ("001", "王五", "reject", None),
        ("002", "李四", "accept", None),
    }
    assert any("from row 5 on" in warning for warning in load.warnings)


def test_ingest_expands_reviewer_lists(desk):
    load = desk.load(
        export="""
        稿号,收稿日期,审稿专家,送审日期,审稿结论,审稿意见
        001,2024-03-05,李四；王五,2024-03-07,直接发表；退稿,选题好，数据少
        002,2024-03-06,王五,2024-03-08,大修,图表不清，请重绘
        003,2024-03-06,赵六、李四、王五,,,
        004,2024-03-06,,,,
        """
    )
    columns = ("submission_id", "reviewer_id", "invited_at", "recommendation", "text")
    assert set(desk.cells("reviews", *columns)) == {
        ("001", "李四", "2024-03-07", "accept", None),
        ("001", "王五", "2024-03-07", "reject", None),
        ("002", "王五", "2024-03-08", "major revision", "图表不清，请重绘"),
        *(("003", name, None, None, None) for name in ("赵六", "李四", "王五")),
    }
    assert any("'审稿意见' was left out" in warning for warning in load.warnings)
