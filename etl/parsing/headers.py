"""English and Chinese synonyms of column and table names.

A target is the "table.column" that a header maps to.
"""

import re
import unicodedata
from functools import cache

# Synonyms are in order of preference, after the column's own name. Targets that are not columns of the
# log, such as authorships.name, are converted to rows and ids by ``etl.extract.mapping.table_splitter``.
_SUBMISSION_ID = """manuscript id original|manuscript id|manuscript number|manuscript no|manuscript|ms id
    |ms no|ms number|submission number|submission no|submission|paper id|paper number|paper no|article id
    |article number|稿号|稿件编号|稿件号|稿件id|投稿编号|投稿id|文章编号|论文编号|提交编号|稿件流水号"""
_PERSON_ID = "user id|userid|account id|people id|用户id|用户编号|人员编号|人员id|账号"
_PERSON_ATTRIBUTES = {
    "name": "name|full name|姓名",
    "given_name": "first name|given name|名",
    "family_name": "last name|family name|surname|姓",
    "email": "email|email address|primary email address|邮箱|电子邮箱|电子邮件|电子信箱",
    "affiliation": "affiliation|institution|organisation|organization|单位|工作单位|机构",
    "country": "country|country region|国家|国家地区",
    "orcid": "orcid|orcid id",
}
# Target prefix -> titles. Each item holds the titles of one person; two items may be two people.
_ROLES = {
    "authorships.": ["author|作者"],
    "submissions.submitter_": ["submitter|submitting author|submitting agent|投稿人|投稿作者"],
    "submissions.corresponding_": [
        "corresponding author|corr author|通讯作者|通信作者",
        "contact author|primary contact author|primary contact|联系作者|联系人",
    ],
    "submissions.first_author_": ["first author|第一作者"],
    "submissions.editor_": [
        "editor|编辑",
        "handling editor|责任编辑|责编|处理编辑",
        "associate editor|ae",
        "academic editor",
        "guest editor",
        "meta reviewer",
    ],
    "reviews.reviewer_": ["reviewer|referee|审稿人|审稿专家|外审专家|评审专家|评审人|外审人|送审专家|专家"],
    "suggestions.": [
        """suggested reviewer|author suggested reviewer|recommended reviewer|author recommended reviewer
        |preferred reviewer|author preferred reviewer|推荐审稿人|推荐审稿专家|推荐专家|作者推荐审稿人"""
    ],
}
_UNQUALIFIED_TITLES = _ROLES["submissions.editor_"][0]
_REVISION = "revision number|revision no|修改次数"
_HEADERS = {
    "submissions.submission_id": f"{_SUBMISSION_ID}|id|编号|doi",
    "submissions.submitted_at": """submission date original|original submission date|initial date submitted
        |date submitted|submission date|submitted|submitted on|submitted date|date of submission|date received
        |received|received date|transmission date|投稿时间|投稿日期|收稿日期|收稿时间|提交日期|提交时间
        |来稿日期|来稿时间|到稿日期|到稿时间|created""",
    "submissions.revised_at": """date revision submitted|revision submitted date|revision date|date revised
        |revised date|submission date|date submitted|transmission date|修回日期|修回时间""",
    "submissions.journal": """journal name|journal title|publication name
        |publication title|publication|期刊|期刊名称|刊名""",
    "submissions.section": """section title|section category|special issue|special issue title
        |special issue name|track name|track|栏目|所属栏目|投稿栏目|拟投栏目
        |栏目名称|专刊""",
    "submissions.article_type": """manuscript type|submission type|paper type|publication type|document type
        |稿件类型|文章类型|论文类型|稿件类别|文章类别""",
    "submissions.doi": "article doi|manuscript doi|doi号",
    "submissions.title": """manuscript title|article title|paper title|submission title|full title|标题|题目
        |文题|稿件标题|稿件题目|论文题目|中文标题|中文题目|中文题名|文章标题|论文标题|题名
        |文章题目|论文题名|稿件题名|稿件名称|中文文题|篇名|题目中文|标题中文|题名中文""",
    "submissions.abstract": "manuscript abstract|摘要|中文摘要|摘要中文|稿件摘要|论文摘要|文章摘要",
    "submissions.decision": """accept or reject final decision|final decision|final disposition term
        |final disposition|disposition|editorial decision|editor decision
        |latest decision|decision type|outcome
        |manuscript status|editorial status|current status|status|终审结果|终审结论|最终决定|最终结果|处理结果
        |录用情况|决定|稿件状态|处理状态|当前阶段|当前状态|状态""",
    "submissions.decided_at": """final decision date|latest decision date|decision date|date of decision
        |date decided|decided|decided on|final disposition date|date final disposition set
        |date of final decision|date of final disposition|决定日期|决定时间|终审日期|终审时间
        |录用退稿日期|录用退稿时间""",
    "submissions.accepted_at": "date accepted|acceptance date|accepted date|accepted|录用日期|录用时间",
    "submissions.rejected_at": "date rejected|rejection date|rejected date|rejected|退稿日期|退稿时间",
    "submissions.published_at": """publication date|date published|published|published on|published date
        |出版日期|出版时间|发表日期|发表时间|刊出日期|刊出时间|见刊日期|见刊时间""",
    "submissions.previous_id": """previous manuscript id|previous manuscript number|previous submission id
        |resubmission of|transferred from|transfer from|transferred from manuscript id
        |transferred from manuscript number|previous manuscript|原稿号|原稿件编号""",
    "submissions.revision": _REVISION,
    "submissions.authors": """all authors|author names|author list|全部作者|所有作者|作者列表|署名作者
        |作者""",
    "submissions.author_emails": """author email addresses|authors emails|all author emails|all authors emails
        |全部作者邮箱|所有作者邮箱""",
    "submissions.author_affiliations": "author institutions|author organizations|all author institutions",
    "submissions.author_orcids": "author orcid ids|all author orcids",
    "people.person_id": f"{_PERSON_ID}|id|编号",
    "people.registered_at": """registration date|date registered|registered|account created|created at
        |注册时间|注册日期""",
    "authorships.submission_id": _SUBMISSION_ID,
    "authorships.person_id": f"author person id|author id|作者编号|作者id|{_PERSON_ID}",
    "authorships.revision": _REVISION,
    "authorships.position": "author order|author position|author number|order|作者顺序|作者排序|署名顺序",
    "authorships.added_at": "date added|added|添加时间|添加日期|加入时间",
    "authorships.removed_at": "date removed|removed|移除时间|移除日期|删除时间",
    "reviews.submission_id": _SUBMISSION_ID,
    "reviews.review_id": "review assignment id|assignment id|审稿编号|审稿记录编号",
    "reviews.revision": _REVISION,
    "reviews.round": "review round|轮次|审稿轮次",
    "reviews.suggested_by_author": """author suggested|author suggested reviewer|author recommended reviewer
        |author recommended|author preferred reviewer|author preferred|preferred reviewer|suggested reviewer
        |recommended by author|suggested by authors|suggested|作者推荐|是否作者推荐""",
    "reviews.invited_at": """date reviewer invited|date invited|invitation date|invited|invited on|送审时间
        |送审日期|外审送审时间|外审送审日期|送外审时间|送外审日期|邀请时间|邀请日期""",
    "reviews.responded_at": """date reviewer responded|date responded|response date|responded
        |回复时间|回复日期""",
    "reviews.agreed_at": "date reviewer agreed|date agreed|agreed date|同意审稿日期|同意审稿时间",
    "reviews.declined_at": "date reviewer declined|拒审日期|拒审时间",
    "reviews.completed_at": """date score sheet completed|date review completed|review completed
        |review completed date|date completed|completion date|completed|review date|review submitted
        |date review submitted|date review returned
        |实际审回时间|实际审回日期|审回时间|审回日期|外审审回时间|外审审回日期|审稿完成时间|审稿完成日期
        |完成时间|完成日期""",
    "reviews.declined": """reviewer invitation response|invitation response|reviewer declined|reviewer status
        |拒审|是否拒审""",
    "reviews.recommendation": """reviewer recommendation|review recommendation|reviewer recommendation term
        |recommendation term|审稿结论
        |评审结论|外审结论|专家结论|审稿建议|审稿结果|外审结果""",
    "reviews.text": """review text|review report|comments to author|comments to the author|comments to authors
        |reviewer comments|review comments|report|review|审稿意见|评审意见|外审意见|外审专家意见|专家意见""",
    "events.person_id": f"{_PERSON_ID}|user|用户",
    "events.at": "timestamp|event time|date time|date|time|操作时间|时间|日期",
    "events.action": "event|event type|activity|操作|操作类型|行为|事件",
    "events.submission_id": _SUBMISSION_ID,
    "events.ip": "ip address|ip地址|登录ip",
    "events.device": "device id|user agent|设备|设备号",
    "labels.submission_id": f"{_SUBMISSION_ID}|id|doi",
    "labels.label": "verdict|标签|认定结果",
    "labels.kind": "misconduct type|类型",
    "labels.labelled_at": "labeled at|date labelled|date labeled|标注时间|认定时间",
    "suggestions.submission_id": _SUBMISSION_ID,
    "references.submission_id": _SUBMISSION_ID,
    "references.doi": "cited doi|reference doi|cited work doi|参考文献doi|引文doi",
    "references.added_at": "date added|added|添加时间|添加日期",
}
_TABLE_SYNONYMS = {
    "submissions": "submission|manuscripts|papers|articles|稿件|投稿|稿件表|稿件列表",
    "people": "persons|users|accounts|人员|用户|人员表|用户表",
    "authorships": "authorship|authors|作者|署名|作者表",
    "reviews": "review|审稿|审稿记录|评审|审稿表",
    "events": "event|logins|日志|事件|操作日志",
    "labels": "label|标签|标注",
    "suggestions": """suggestion|suggested reviewers|reviewer suggestions|preferred reviewers
        |recommended reviewers|推荐审稿人|推荐专家""",
    "references": "reference|cited works|参考文献",
}
_CHINESE_DIGITS = "一二三四五六七八九"
_NUMBER = re.compile(rf"(?<!\d)\d\d?(?!\d)|第[{_CHINESE_DIGITS}]|[{_CHINESE_DIGITS}]$")


def normalize_header(header: str) -> str:
    """Return the header case-folded and NFKC-normalized, without spaces or punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", header).casefold())


def split_header_number(header: str) -> tuple[str, int | None]:
    """Return a header such as "Reviewer 2 Email" or "第二作者" without its number, and the number."""
    match = _NUMBER.search(header)
    if not match:
        return header, None
    digits = match[0].removeprefix("第")
    number = int(digits) if digits.isdecimal() else _CHINESE_DIGITS.index(digits) + 1
    return header.replace(match[0], "", 1), number


def find_same_person_synonyms(prefix: str, header: str) -> dict[str, list[str]]:
    """Return the role's synonyms that describe the person in ``header``, and not one with another title.

    "Editor Email" may go with "Associate Editor Name", but "Associate Editor Email" not with "Editor Name".
    """
    for titles in _ROLES[prefix]:
        if any(normalize_header(header) in names for names in _build_role_synonyms(prefix, titles).values()):
            is_editor = _UNQUALIFIED_TITLES in _ROLES[prefix]
            return _build_role_synonyms(prefix, titles + f"|{_UNQUALIFIED_TITLES}" * is_editor)
    return {}


@cache
def _build_role_synonyms(prefix: str, titles: str) -> dict[str, list[str]]:
    id_attribute = {"id": "id|person id|number|编号"} if prefix.endswith("_") else {}
    plurals = {"name": "|names|s|", "email": "|emails"}
    return {
        prefix + attribute: [
            normalize_header(title + suffix)
            for title in titles.split("|")
            for suffix in (headers + plurals.get(attribute, "")).split("|")
        ]
        for attribute, headers in (_PERSON_ATTRIBUTES | id_attribute).items()
    }


def _build_synonyms() -> dict[str, list[str]]:
    """Return the normalized headers of each target, in order of preference."""
    synonyms = {target: headers.split("|") for target, headers in _HEADERS.items()}
    for attribute, headers in _PERSON_ATTRIBUTES.items():
        synonyms[f"people.{attribute}"] = headers.split("|")
    for prefix, titles in _ROLES.items():
        synonyms |= _build_role_synonyms(prefix, "|".join(titles))
    del synonyms["suggestions.country"]
    for attribute in _PERSON_ATTRIBUTES.keys() - {"country"}:
        prefixes = ("suggestions.", "reviews.reviewer_", "people.")
        synonyms[f"suggestions.{attribute}"] = [
            name for role in prefixes for name in synonyms[role + attribute]
        ]
    return {
        target: list(dict.fromkeys(map(normalize_header, [target.partition(".")[2], *headers])))
        for target, headers in synonyms.items()
    }


SYNONYMS = _build_synonyms()
KNOWN_HEADERS = frozenset(header for headers in SYNONYMS.values() for header in headers)
_TABLES_BY_NAME = {
    normalize_header(name): table
    for table, names in _TABLE_SYNONYMS.items()
    for name in [table, *names.split("|")]
}


def find_table_by_name(name: str) -> str | None:
    """Return the table that a file or sheet name refers to: "reviews" for "Reviews (2)" or "reviews-2024"."""
    return _TABLES_BY_NAME.get(normalize_header(re.sub(r"\d", "", name)))
