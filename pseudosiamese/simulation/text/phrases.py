"""Fixed phrases that many texts share, as (English, Chinese) pairs."""

import numpy as np
from numpy.random import Generator

from ..core.arrays import Array, format_integers

APPROVALS = (
    ("The authors have addressed all my concerns.", "作者已回答了我的全部问题。"),
    ("No further comments.", "没有其他意见。"),
    ("I am satisfied with the revision and recommend publication.", "对修改稿满意，建议发表。"),
    (
        "Thank you for the careful revision. The manuscript is much improved.",
        "感谢作者认真修改，稿件质量明显提高。",
    ),
    ("All my comments have been answered. I have nothing to add.", "意见均已得到答复，没有补充。"),
    ("Accept.", "同意录用。"),
)
REVIEW_FORMS = (
    (
        "Are the conclusions supported by the data shown? Yes. Are the methods described well enough to be "
        "repeated? Yes. Are the statistics appropriate? Yes. Are the data available to readers? Yes. "
        "Do you have any competing interest to declare? I declare that I have no competing interests.",
        "结论是否得到数据支持？是。方法是否可以重复？是。统计分析是否恰当？是。本人声明没有利益冲突。",
    ),
    (
        "Originality of the work: adequate. Quality of the writing: acceptable. Coverage of the literature: "
        "sufficient. I confirm that I have read this manuscript in full and am able to assess it, and "
        "I agree that my comments may be passed to the authors.",
        "创新性：一般。文字表达：通顺。文献引用：较全面。本人确认已通读全文且有能力评审，同意将意见转达作者。",
    ),
    (
        "Reporting: no comment. Design: no comment. Validity: no comment.",
        "写作：无意见。设计：无意见。结论：无意见。",
    ),
)
CHECKLIST_REQUESTS = tuple(
    (
        f"Please complete the {name} checklist, state the page on which each item is reported, and upload it "
        "with the flow diagram as supplementary material.",
        f"请填写{name}清单，注明各条目所在页码，并连同流程图作为补充材料上传。",
    )
    for name in ("CONSORT", "PRISMA", "STROBE", "ARRIVE")
)
TORTURED_SENTENCES = tuple(
    (f"The findings bear on {phrase}.", f"研究结果与{chinese}有关。")
    for phrase, chinese in (
        ("counterfeit consciousness", "伪造意识"),
        ("profound learning", "深奥学习"),
        ("irregular woodland", "不规则林地"),
        ("bosom peril", "胸部危险"),
        ("colossal information", "巨大信息"),
        ("flag to commotion ratio", "旗帜骚动比"),
    )
)
TITLE_PREFIXES = {
    "editorial": ("Editorial: ", "社论："),
    "introduction": ("Introduction to the special issue: ", "专题导言："),
    "erratum": ("Correction: ", "更正："),
    "protocol": ("Study protocol: ", "研究方案："),
    "companion": ("Part II: ", "续篇："),
    "series": ("Benchmark report: ", "系列测评报告："),
}
EDITORIAL_NOTES = (
    (
        "Note from the editors: this paper was assessed in a trial of open review, in which its authors "
        "chose which of the referees' requests to act on. The reports and the authors' answers are "
        "published with it.",
        "编者注：本文参加了公开评审试点，由作者自行决定采纳哪些审稿意见。审稿意见及作者答复随文发表。",
    ),
    (
        "This is an open access article, which anyone may copy, adapt and distribute in any medium, provided "
        "that the authors and the journal are credited and that changes are indicated.",
        "本文为开放获取论文，任何人均可复制、改编和传播，但须注明作者和出处并说明所作改动。",
    ),
)
SERIES_STATEMENTS = (
    (
        "This report belongs to a series in which independent laboratories repeat influential measurements "
        "under one agreed protocol. The studies were chosen by a steering committee before any data were "
        "collected. Every report in the series is published whatever its outcome, together with its raw "
        "data. A pooled analysis will follow when all participating laboratories have finished.",
        "本文属于由多家独立实验室按统一方案重复重要测量的系列研究。研究对象由指导委员会在收集数据之前选定。"
        "无论结果如何，本系列的每篇报告都将连同原始数据一并发表。所有实验室完成后将进行汇总分析。",
    ),
)
PLACEHOLDER_ABSTRACTS = (
    (
        "The authors did not supply a summary with this submission, so readers are asked to consult the full "
        "text of the article, which is available from the journal.",
        "作者投稿时没有提供本文的内容提要，请读者直接阅读论文全文，全文可以在本刊网站免费下载获取。",
    ),
)
ABSTRACT_HEADINGS = (
    ("Background: ", "Methods: ", "Results: ", "Conclusions: "),
    ("目的：", "方法：", "结果：", "结论："),
)
CITATION_OPENINGS = (
    ("The authors should cite", "作者应引用"),
    ("Add these recent studies to the introduction:", "请在引言中补充以下文献："),
    ("See also", "另见"),
    ("The following references would be helpful:", "下列文献可供参考："),
)
THIRD_CITATION_PROBABILITY = 0.5


def select_phrases(phrases: tuple[tuple[str, str], ...], indices: Array, chinese: Array) -> Array:
    """Return the phrases at `indices`, modulo their count, in the language that `chinese` selects."""
    return np.array(phrases, object)[indices % len(phrases), chinese.astype(int)]


def draw_tortured_sentences(rng: Generator, chinese: Array) -> Array:
    return select_phrases(
        TORTURED_SENTENCES, rng.integers(len(TORTURED_SENTENCES), size=len(chinese)), chinese
    )


def draw_citation_requests(rng: Generator, chinese: Array) -> Array:
    """Return requests to cite two or three DOIs, under the prefix that is reserved for examples."""
    count = len(chinese)
    first, second, third = (
        " doi:10.5555/" + format_integers(rng.integers(10**5, 10**7, count)) for _ in range(3)
    )
    openings = select_phrases(CITATION_OPENINGS, rng.integers(len(CITATION_OPENINGS), size=count), chinese)
    return openings + first + second + np.where(rng.random(count) < THIRD_CITATION_PROBABILITY, third, "")
