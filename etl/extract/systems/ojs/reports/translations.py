"""The labels of OJS's reports in English, Chinese, Spanish and Brazilian Portuguese.

A report is in the language of the user who exported it, and has ``##key##`` for a missing translation.
"""

import pandas as pd

from db.errors import InputError
from etl.extract.systems.ojs.workflow import RECOMMENDATION_BY_CODE

DATE_CONFIRMED = {
    "date confirmed",
    "确认日期(date confirmed)",
    "fecha confirmada",
    "data de confirmação da disponibilidade",
}
DATE_COMPLETED = {"date completed", "完成日期(date completed)", "fecha completada", "conclusão"}
DATE_SUBMITTED = {"date submitted", "提交日期", "fecha de envío", "data de submissão"}

AMBIGUOUS_STATUS = "open or accept"

# Each value lists lower-case labels, separated by "|".
_BOOLEAN_LABELS = {"yes": "yes|是|sí|sim|true", "no": "no|无|否|núm.|não|false"}
_RECOMMENDATION_LABELS = {
    1: "accept submission|接受稿件|接受投稿|aceptar este envío|aceitar|accept",
    2: "revisions required|需修订|需要修订|publicable con modificaciones"
    "|correções obrigatórias|pendingrevisions",
    3: "resubmit for review|重新提交以审阅|重新提交便于审阅|reenviar para revisión"
    "|submeter novamente para avaliação|resubmithere",
    4: "resubmit elsewhere|在其他地方重新提交|reenviar a otra publicación"
    "|submeter a outra revista|resubmitelsewhere",
    5: "decline submission|拒绝稿件|拒绝投稿|no publicable|rejeitar|decline",
    6: "see comments|查看反馈|查看评论|ver comentarios|ver comentários|seecomments",
}
_DECISION_LABELS = {
    "accept": "accept submission|接受稿件|接受投稿|aceptar envío|aceitar submissão|accept",
    "revise": "request revisions|solicitar revisiones|solicitar modificações|requestrevisions"
    "|resubmit for review|reevaluable|solicitar reenvio|resubmit",
    "reject": "decline submission|拒绝|拒绝稿件|拒绝投稿|no publicable|rechazar|rechazar envío"
    "|rejeitar submissão|recusar|decline|initialdecline",
}
_STATUS_LABELS = {
    "open": "submission|review|审查|envío|revisión|submissão|avaliação",
    # Portuguese for both "to review" and "to copyedit".
    AMBIGUOUS_STATUS: "revisar",
    "accept": "copyediting|production|scheduled|published|corrección|producción|programado|publicado"
    "|publicado/a|edición|corrección de originales|programado/a|edição de texto|editoração|produção|agendado"
    "|文本编辑中|文字编辑中|已计划",
    "reject": "declined|已经拒绝的|rechazado|rechazado/a|rejeitado|rejeitada",
}


def build_language_error(file_name: str) -> InputError:
    return InputError(
        f"{file_name} is an OJS report in an unsupported language. "
        "Switch OJS to English, Chinese, Spanish or Brazilian Portuguese, and export it again."
    )


def _translate_labels(cells: pd.Series, labels_by_value: dict) -> pd.Series:
    """Return the key of ``labels_by_value`` that lists each cell, or null."""
    normalized = cells.str.lower().str.replace(r"^##.*\.(\w+)##$", r"\1", regex=True)
    return normalized.map(
        {label: value for value, labels in labels_by_value.items() for label in labels.split("|")}
    )


def translate_booleans(cells: pd.Series) -> pd.Series:
    """Return "yes" or "no". An unknown label is unchanged, for cleaning to report."""
    return _translate_labels(cells, _BOOLEAN_LABELS).astype("str").fillna(cells)


def translate_recommendations(cells: pd.Series) -> pd.Series:
    """Return the standard recommendations. An unknown label is unchanged, for cleaning to report."""
    codes = _translate_labels(cells, _RECOMMENDATION_LABELS)
    return codes.map(RECOMMENDATION_BY_CODE).astype("str").where(codes.notna(), cells)


def translate_decisions(cells: pd.Series) -> pd.Series:
    """Return accept, revise or reject; null for other actions, such as sending to review."""
    # A suffix such as "(Pre-review)" names the stage.
    labels = cells.str.replace(r"\s*[(（][^()（）]*[)）]$", "", regex=True)
    return _translate_labels(labels, _DECISION_LABELS).astype("str")


def translate_editor_recommendations(cells: pd.Series) -> pd.Series:
    """Return the decision in labels such as "Recommendation: Accept Submission"; null for other actions."""
    return translate_decisions(cells.str.extract(r"[:：]\s*(.+)", expand=False))


def translate_statuses(cells: pd.Series) -> pd.Series:
    """Return open, accept, reject or AMBIGUOUS_STATUS; null for an unknown label."""
    return _translate_labels(cells, _STATUS_LABELS).astype("str")
