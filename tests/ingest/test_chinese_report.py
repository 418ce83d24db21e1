"""The load report in Chinese."""

import re

from pseudosiamese.review.reports.load_report import format_load


def test_chinese_load_report_has_no_english_sentence(desk):
    rows = "稿件编号,收稿日期,状态,备注\n1,2024-01-02,录用,a\n1,2024-01-02,录用,a\n"
    rows += "2,不详的,退稿,b\n3,2024-01-05,待定中,c\n"
    load = desk.load({"dry_run": True}, submissions=rows, reviews="submission_id,reviewer_id\n9,r\n")
    report = format_load(load, "zh")
    assert all(text in report for text in ("试运行", "不是日期", "重复行已合并", "尚未导入", "需要"))
    assert not re.findall(r"[a-z]+ [a-z]+ [a-z]+.*", report)
    assert "not a date" in format_load(load)
