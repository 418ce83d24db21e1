"""Translation of terms for decisions, recommendations, labels and actions. Whole cells are matched."""

import re
from collections.abc import Mapping

import pandas as pd

from etl.parsing.headers import normalize_header

# The canonical value of a term that means that nothing has been decided.
OPEN = "open"
# Stored as the decision of a submission whose status is an unknown term: a blank would mean that it is open.
UNRECOGNIZED = "unrecognized"
FINAL_DECISIONS = ("accept", "reject", "withdrawn")

_ACCEPT = """accept|accepted|accept as is|accept submission|accept manuscript|accept without revision
    |accept without changes|publish|录用|已录用|采用|接受|接收|直接录用|同意发表|直接发表|可直接发表
    |可以发表|建议录用"""
_MINOR = """minor revision|minor revisions|minor|revise minor|minor changes|accept with minor revision
    |accept with minor revisions|accept after minor revision|accept with revisions|conditional accept
    |revisions required|小修|修改后录用|修后录用|修改后发表|修后发表|小修后录用
    |小修后发表|修改后可发表|修改后采用"""
_MAJOR = """major revision|major revisions|major|revise major|major changes|revise and resubmit
    |revise resubmit|resubmit|resubmit for review|reconsider after major revision
    |大修|修后再审|修改后再审|修改后重审|修后重审|大修后再审|修改后复审"""
_REJECT = """reject|rejected|decline|declined|decline submission|reject resubmit|reject and resubmit
    |reject with resubmission|resubmit elsewhere|reject and transfer|reject transfer|reject and refer
    |transfer|reject with transfer|reject with referral|reject and offer transfer
    |退稿|已退稿|拒稿|拒绝|不录用|不予录用|不宜发表|改投他刊|建议退稿|不宜刊用|不宜采用"""
_TERMS_BY_VALUE = {
    "decision": {
        "accept": f"""{_ACCEPT}|completed accept|immediate accept|published|in production|production|in press
            |scheduled|copyediting|待发表|已发表|已刊出|已出版""",
        "revise": f"""revise|revision|revisions|in revision|under revision|awaiting revision
            |revision requested|revisions requested|request revisions|{_MINOR}|{_MAJOR}
            |退修|返修|修改|修改中""",
        "reject": f"""{_REJECT}|completed reject|desk reject|desk rejected|desk rejection|immediate reject
            |reject without review|reject after review|reject inappropriate|transferred|completed transfer
            |transferred out|transfer offered|desk reject and transfer|rejected and transferred
            |初审退稿|外审退稿|终审退稿""",
        "withdrawn": """withdrawn|withdraw|completed withdrawn|withdrawn by author
            |撤稿|已撤稿|撤回|已撤回|作者撤稿""",
        OPEN: """open|pending|undecided|no decision|new|submitted|submitted to journal|with editor
            |editor assigned|editor invited|reviewer invited|reviewers invited|reviewers assigned|under review
            |in review|review|in progress|under consideration|required reviews completed|decision in process
            |revision submitted|revised manuscript submitted|reviews completed|ready for decision
            |新到稿件|新投稿|初审|外审|复审|终审|审稿中|初审中|外审中|待审|修回""",
    },
    "recommendation": {
        "accept": f"{_ACCEPT}|strong accept|weak accept|leaning accept",
        "minor revision": _MINOR,
        "major revision": _MAJOR,
        "reject": f"{_REJECT}|strong reject|weak reject|leaning reject",
        OPEN: "pending|see comments|no recommendation|borderline|declined to review|拒审|未审回",
    },
    "label": {
        "misconduct": "misconduct|fraud|1|true|yes|不端|学术不端|是",
        "clean": "clean|honest|normal|cleared|0|false|no|正常|否",
    },
    "suggested_by_author": {
        "true": "true|t|yes|y|1|x|author|suggested|preferred|recommended|是|作者推荐",
        "false": "false|f|no|n|0|editor|non preferred|opposed|否",
    },
    "declined": {
        "true": """true|t|yes|y|1|x|declined|decline|auto declined|auto decline|unavailable|reviewer declined
            |declined to review|是|拒审|已拒审""",
        "false": """false|f|no|n|0|agreed|agree|accepted|completed|agreed to review|review complete
            |review completed|否|同意|同意审稿|已审回""",
        OPEN: "no response|invited|reviewer invited|uninvited|terminated|pending|late response|未回复|未审回",
    },
    "action": {
        "login": "login|log in|logged in|logon|sign in|signed in|登录",
        "submit": "submit|submitted|submission|投稿|提交",
        "edit": "edit|edited|修改|编辑",
        "review": "review|reviewed|审稿|评审",
    },
}
# Chinese compound terms: an actor or stage, then an outcome. Passing an early stage is not an acceptance.
_STAGE_PREFIX = "(初审|外审|复审|终审|主编|编辑部|编委会?|责编|专家|作者|查重|后|已|直接|自动|主动)*"
_ADVICE_PREFIX = r"([a-e1-5])?(建议|同意|推荐|优先|直接|可以?)*"
_PUBLISH = "(录用|采用|刊用|刊登|刊发|发表)"
_REJECTION = f"(退稿|拒稿|改投他刊|不(予|宜|同意|建议)?{_PUBLISH})"
_REVIEW_AGAIN = "(修改?|改|大修)后(再审|重审|复审)"
_COMPOUND_PATTERNS = {
    "decision": {
        "accept": f"(终审|主编|正式|已)*{_PUBLISH}(待[发刊]表?)?|待刊|[已待]?(组版|排版|发排|校对)中?",
        "revise": f"{_STAGE_PREFIX}(退修|退改|返修|修改|{_REVIEW_AGAIN})中?",
        "reject": f"{_STAGE_PREFIX}{_REJECTION}(处理|重投)?",
        "withdrawn": f"{_STAGE_PREFIX}(撤稿|撤回|自撤)",
        OPEN: "新稿|已?(收稿|送审|修回)|(主编|专家|编辑)(初审|外审|复审|终审|审稿)|修改稿已?返回",
    },
    "recommendation": {
        "accept": _ADVICE_PREFIX + _PUBLISH,
        "minor revision": f"{_ADVICE_PREFIX}(小修|(修改?|改|小修)后可?{_PUBLISH})",
        "major revision": f"{_ADVICE_PREFIX}(大修|{_REVIEW_AGAIN})",
        "reject": _ADVICE_PREFIX + _REJECTION,
    },
}
_QUALIFIED_TERM = re.compile(r"(?P<term>.+?)(?: [-–] |[(（:：])(?P<remark>.+)")
_PRESENTATION_REMARK = re.compile(r"(?i)(oral|poster|spotlight|talk|(full|short|regular|long) paper)\W*")
_TRANSFER = re.compile(r"(?i)transfer(red)? to .+")
_AFTER_DECISION = re.compile(r"(?i)production|proof|transfer|batch|export|退稿|撤|录用|出版")
# "Awaiting" alone shows nothing: a paper also awaits its proofs, or its transfer.
_IN_PROGRESS = re.compile(
    r"(?i)(awaiting .*(review|referee|\b(ae|eic|adm|admin|editor)\b|decision|recommendation|score).*"
    r"|.*(审|[处受]理)中|等?待.*审.*)"
)
CANONICAL_VALUES = {column: tuple(terms_by_value) for column, terms_by_value in _TERMS_BY_VALUE.items()}
_VALUES_BY_TERM = {
    column: {
        normalize_header(term): value for value, terms in terms_by_value.items() for term in terms.split("|")
    }
    for column, terms_by_value in _TERMS_BY_VALUE.items()
}


def translate_terms(column: str, cells: pd.Series, custom_terms: Mapping[str, str]) -> pd.Series:
    """Return each cell's canonical value, or NaN if the term is neither built in nor in ``custom_terms``."""
    vocabulary = _VALUES_BY_TERM[column] | {
        _normalize_term(term): value for term, value in custom_terms.items()
    }
    codes, terms = cells.factorize()
    values = [
        vocabulary.get(_normalize_term(term)) or _infer_value(column, term, vocabulary) for term in terms
    ]
    return pd.Series(pd.array(values, "str").take(codes, allow_fill=True), cells.index)


def _normalize_term(term: str) -> str:
    """Normalize like a header, except that a number keeps its sign and decimal point: -1 is not 1."""
    return normalize_header(term) if any(map(str.isalpha, term)) else term.removesuffix(".0")


def _match_compound_term(column: str, term: str) -> str | None:
    patterns = _COMPOUND_PATTERNS.get(column, {})
    return next((value for value in patterns if re.fullmatch(patterns[value], normalize_header(term))), None)


def _infer_value(column: str, term: str, vocabulary: Mapping[str, str]) -> str | None:
    """Return the canonical value of a term that is not in ``vocabulary``, or None."""
    if column == "action":
        return term.lower()
    if value := _match_compound_term(column, term):
        return value
    if match := _QUALIFIED_TERM.fullmatch(term):
        # A remark does not change a rejection, but "Accept (after major revision)" is not an acceptance.
        value = vocabulary.get(_normalize_term(match["term"])) or _match_compound_term(column, match["term"])
        is_unconditional = re.search(r"\d{4}", match["remark"]) or _PRESENTATION_REMARK.fullmatch(
            match["remark"]
        )
        # "Pending (transfer)" may not be open.
        if value not in (None, "accept", OPEN) or (value == "accept" and is_unconditional):
            return value
        if value == OPEN and not _AFTER_DECISION.search(term):
            return value
    if column in ("decision", "recommendation") and _TRANSFER.fullmatch(term):
        return "reject"
    is_in_progress = _IN_PROGRESS.fullmatch(term) and not _AFTER_DECISION.search(term)
    return OPEN if column == "decision" and is_in_progress else None
