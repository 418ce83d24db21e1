"""The publisher as an OJS database, and as OJS's two reports."""

from collections import defaultdict
from datetime import datetime, timedelta
from html import escape

from tests.systems.publisher import JOURNAL, PEOPLE, REVIEWS, SUBMISSIONS, get_authors, to_site_time
from tests.systems.sources.writers import write_csv

RECOMMENDATION_CODES = {"accept": 1, "minor revision": 2, "major revision": 3, "reject": 5}
SUBMISSION_SUBMITTED, METADATA_EDITED = 268435457, 268435458
INVITATION_ACCEPTED, INVITATION_DECLINED, REVIEW_SUBMITTED = 1073741830, 1073741831, 1073741848


class OjsSite:
    """The tables of an OJS site, as lists of rows that a test can add to."""

    def __init__(self, minor_version):
        self.minor_version, self.tables = minor_version, defaultdict(list)
        self.locale = "en_US" if minor_version == 3 else "en"
        self.add_version(minor_version, datetime(2020, 1, 1), current=1)
        self.add_row("journals", journal_id=1, path=JOURNAL, primary_locale=self.locale)
        for row_id, title in enumerate(["Articles", "Notes"]):
            self.add_settings("section", row_id, locale="de", title="Beiträge")
            self.add_settings("section", row_id, title=title)
        for group, role in [(3, 16), (5, 17), (14, 65536)]:
            self.add_row("user_groups", user_group_id=group, role_id=role)
        for row_id, person in PEOPLE.items():
            self.add_row(
                "users",
                user_id=row_id,
                email=person["email"],
                password="never read",
                country=person["country"],
                date_registered=to_site_time(person["registered_at"]),
                date_last_login=None,
            )
            self.add_settings(
                "user",
                row_id,
                givenName=person["given"],
                familyName=person["family"],
                affiliation=person["affiliation"],
            )
        for submission in SUBMISSIONS:
            self.add_submission(submission)
        for review in REVIEWS:
            self.add_review(review)

    def add_row(self, table, key=None, /, **row):
        self.tables[table].append(({key: len(self.tables[table]) + 1} if key else {}) | row)
        return len(self.tables[table])

    def find_row(self, table, **values):
        return next(row for row in self.tables[table] if values.items() <= row.items())

    def add_settings(self, entity, row_id, locale=None, **values):
        for name, value in values.items():
            key = {f"{entity}_id": row_id}
            self.add_row(
                f"{entity}_settings",
                **key,
                locale=locale or self.locale,
                setting_name=name,
                setting_value=value,
            )

    def add_version(self, minor_version, installed_at, current):
        self.add_row(
            "versions",
            major=3,
            minor=minor_version,
            current=current,
            date_installed=installed_at,
            product_type="core",
            product="ojs2",
        )

    def add_event(self, event_type, submission, user, timestamp, review=None, message=None):
        row_id = self.add_row(
            "event_log",
            "log_id",
            assoc_type=1048585,
            assoc_id=submission,
            user_id=user,
            date_logged=timestamp,
            event_type=event_type,
            message=message,
        )
        if review:
            self.add_row(
                "event_log_settings",
                log_id=row_id,
                setting_name="reviewAssignmentId",
                setting_value=str(review),
            )

    def add_decision(self, submission, code, timestamp, editor=1):
        self.add_row(
            "edit_decisions",
            "edit_decision_id",
            submission_id=submission,
            editor_id=editor,
            decision=code,
            date_decided=timestamp,
        )

    def add_author(self, publication, person, seq=0):
        row_id = self.add_row(
            "authors", "author_id", publication_id=publication, email=person["email"].upper(), seq=seq
        )
        self.add_settings(
            "author",
            row_id,
            givenName=person["given"],
            familyName=person["family"],
            country=person.get("country"),
        )
        if self.minor_version < 5:
            self.add_settings("author", row_id, affiliation=person.get("affiliation"))
        else:
            affiliation_id = self.add_row(
                "author_affiliations", "author_affiliation_id", author_id=row_id, ror=person.get("ror")
            )
            self.add_settings("author_affiliation", affiliation_id, name=person.get("affiliation"))

    def add_comment(self, review, text, viewable=1):
        reviewer = self.find_row("review_assignments", review_id=review)["reviewer_id"]
        self.add_row(
            "submission_comments",
            "comment_id",
            comment_type=1,
            assoc_id=review,
            author_id=reviewer,
            viewable=viewable,
            comments=text,
        )

    def add_submission(self, submission):
        row_id, submitted = submission["submission_id"], to_site_time(submission["submitted_at"])
        version = self.add_row(
            "publications",
            "publication_id",
            submission_id=row_id,
            section_id=row_id % 2,
            status=1,
            date_published=None,
        )
        self.add_settings("publication", version, locale="de", title="Ein anderer Titel")
        title = submission["title"] if self.minor_version == 3 else escape(submission["title"])
        self.add_settings(
            "publication", version, title=title, abstract=f"<p>{escape(submission['abstract'])}</p>"
        )
        self.add_row(
            "submissions",
            submission_id=row_id,
            context_id=1,
            current_publication_id=version,
            date_submitted=submitted,
            locale=self.locale,
            status=4 if submission["decision"] == "reject" else 1,
            submission_progress=0 if self.minor_version == 3 else "",
        )
        for person in get_authors(submission):
            self.add_author(version, person)
        for user, group in [(36, 3), (submission["editor_id"], 5), (submission["submitter_id"], 14)]:
            self.add_row(
                "stage_assignments",
                "stage_assignment_id",
                submission_id=row_id,
                user_id=user,
                user_group_id=group,
            )
        self.add_event(SUBMISSION_SUBMITTED, row_id, submission["submitter_id"], submitted)
        self.add_row("review_rounds", submission_id=row_id)
        to_review, accept, reject, recommend = (8, 1, 4, 14) if self.minor_version == 3 else (3, 2, 6, 12)
        self.add_decision(row_id, to_review, submitted + timedelta(days=1))
        if decided := to_site_time(submission["decided_at"]):
            self.add_decision(
                row_id,
                accept if submission["decision"] == "accept" else reject,
                decided,
                submission["editor_id"],
            )
            self.add_decision(row_id, recommend, decided + timedelta(hours=1), 36)

    def add_review(self, review):
        submission_id, reviewer = review["submission_id"], review["reviewer_id"]
        invited, responded, completed = (
            to_site_time(review[key]) for key in ("invited_at", "responded_at", "completed_at")
        )
        row_id = self.add_row(
            "review_assignments",
            "review_id",
            submission_id=submission_id,
            reviewer_id=reviewer,
            round=review["round"],
            date_assigned=invited - timedelta(minutes=5),
            date_notified=invited,
            date_confirmed=responded,
            date_completed=completed,
            declined=int(review["declined"]),
            recommendation=RECOMMENDATION_CODES.get(review["recommendation"]),
        )
        self.add_event(
            INVITATION_DECLINED if review["declined"] else INVITATION_ACCEPTED,
            submission_id,
            reviewer,
            responded,
            row_id,
        )
        if completed:
            self.add_event(REVIEW_SUBMITTED, submission_id, reviewer, completed, row_id)
            self.add_comment(row_id, f"<p>{escape(review['text'])}</p>")


_format_missing_key = "##editor.submission.decision.{}##".format
# Each language's "Date Confirmed" to "Date Acknowledged"; yes and no; recommendations 1, 2, 3 and 5;
# author, editor and "Date submitted"; send to review, accept and decline; three statuses.
REPORT_LABELS = {
    "en": (
        ["Date Confirmed", "Date Completed", "Date Acknowledged"],
        ["No", "Yes"],
        ["Accept Submission", "Revisions Required", "Resubmit for Review", "Decline Submission"],
        ["Author", "Editor", "Date submitted"],
        ["Send for Review", "Accept Submission", "Decline Submission"],
        ["Review", "Copyediting", "Declined"],
    ),
    "zh": (
        ["确认日期(Date Confirmed)", "完成日期(Date Completed)", "确认日期"],
        ["无", "是"],
        ["接受稿件", "需修订", "重新提交以审阅", "拒绝稿件"],
        ["作者", "编辑", "提交日期"],
        [
            _format_missing_key("sendExternalReview"),
            _format_missing_key("accept"),
            _format_missing_key("decline"),
        ],
        ["审查", "##submission.copyediting##", "##submission.status.declined##"],
    ),
    "es": (
        ["Fecha confirmada", "Fecha completada", "Fecha confirmada"],
        ["Núm.", "Sí"],
        ["Aceptar este envío", "Publicable con modificaciones", "Reenviar para revisión", "No publicable"],
        ["Autor/a", "Editor/a", "Fecha de envío"],
        ["Enviar a revisión", "Aceptar envío", "No publicable"],
        ["Revisión", "Corrección", "Rechazado"],
    ),
    "pt": (
        ["Data de Confirmação da disponibilidade", "Conclusão", "Data de confirmação"],
        ["Não", "Sim"],
        ["Aceitar", "Correções obrigatórias", "Submeter novamente para avaliação", "Rejeitar"],
        ["Autor", "Editor", "Data de submissão"],
        ["Enviar para avaliação", "Aceitar Submissão", "Rejeitar Submissão"],
        ["Avaliação", "Edição de Texto", "Rejeitado"],
    ),
}


def build_review_report(language="en", reviews=REVIEWS):
    """Return rows, the header first. A review's optional ``cell`` replaces its exported comments."""
    dates, yes_no, recommendations, *_ = REPORT_LABELS[language]
    header = "Stage|Round|Submission Title|Submission ID|Reviewer|Given Name|Family Name|ORCID iD|Country"
    header += "|Affiliation|Email|Reviewing interests|Date Assigned|Date Notified|" + "|".join(dates)
    header += "|Consideration|Date Reminded|Response Due Date|Response Overdue Days|Review Due Date"
    header += "|Review Overdue Days|Declined|Cancelled|Recommendation|Comments On Submission"
    rows = [header.replace("ORCID iD", "Identificador ORCID" if language == "es" else "ORCID iD").split("|")]
    for review in reviews:
        person, submission = PEOPLE[review["reviewer_id"]], SUBMISSIONS[review["submission_id"] - 1]
        times = [
            to_site_time(review[key]) for key in ("invited_at", "invited_at", "responded_at", "completed_at")
        ]
        rows.append(
            [
                *(
                    "Review",
                    review["round"],
                    submission["title"],
                    review["submission_id"],
                    f"user{person['person_id']}",
                ),
                *(
                    person["given"],
                    person["family"],
                    "",
                    person["country"],
                    person["affiliation"],
                    person["email"],
                    "",
                ),
                *(
                    *times,
                    to_site_time(submission["decided_at"]),
                    *[""] * 6,
                    yes_no[review["declined"]],
                    yes_no[0],
                ),
                dict(zip(RECOMMENDATION_CODES, recommendations, strict=True)).get(review["recommendation"]),
                review.get("cell") or (review["text"] and f"<p>{escape(review['text'])}</p>"),
            ]
        )
    return rows


def build_articles_report(language="en", minor_version=5):
    """Return rows, the header first."""
    *_, (author, editor, submitted), (to_review, *decisions), statuses = REPORT_LABELS[language]
    person_headers = [
        "Given Name",
        "Family Name",
        "ORCID iD",
        "Country",
        "Affiliation",
        "Email",
        "Homepage URL",
        "Bio Statement (e.g., department and rank)",
    ]
    metadata_headers = (
        "Section title|Language|Coverage|Rights|Source|Subjects|Type|Disciplines|Keywords|Supporting Agencies"
    )
    metadata_headers += f"|Status|URL|DOI|{submitted}|Last modified" + "|First published" * (
        minor_version > 3
    )
    header = [
        "Submission ID",
        "Title",
        "Abstract",
        *(f"{name} ({author} {position})" for position in (1, 2, 3) for name in person_headers),
        *metadata_headers.split("|"),
    ]
    for position in (1, 2):
        header += [f"{name} ({editor} {position})" for name in (*person_headers[:3], "Email")]
        header += [
            f"{name} {step}  ({editor} {position})"
            for step in (1, 2)
            for name in ("Editor Decision", "Date decided")
        ]
    rows = [header]
    for submission in SUBMISSIONS:
        status_index, timestamp = (
            [None, "accept", "reject"].index(submission["decision"]),
            to_site_time(submission["submitted_at"]),
        )
        authors = [
            cell
            for person in get_authors(submission)
            for cell in (
                person["given"],
                person["family"],
                "",
                person["country"],
                person["affiliation"],
                person["email"],
                "",
                "",
            )
        ]
        url = f"https://press.example/index.php/{JOURNAL}/workflow/access/{submission['submission_id']}"
        handling_editor = PEOPLE[submission["editor_id"]]
        rows.append(
            [
                *(
                    submission["submission_id"],
                    submission["title"] if minor_version == 3 else escape(escape(submission["title"])),
                    submission["abstract"],
                ),
                *(authors + [""] * 24)[:24],
                *(
                    submission["section"],
                    *[""] * 9,
                    statuses[status_index],
                    url,
                    "",
                    timestamp,
                    timestamp,
                    *[""] * (minor_version > 3),
                ),
                *(
                    handling_editor["given"],
                    handling_editor["family"],
                    "",
                    handling_editor["email"],
                    to_review,
                    timestamp + timedelta(days=1),
                ),
                *([None, *decisions][status_index], to_site_time(submission["decided_at"]), *[""] * 8),
            ]
        )
    return rows


def write_reports(directory, language="en", minor_version=5):
    write_csv(
        directory / "articles-MJ-20241101.csv", build_articles_report(language, minor_version), "utf-8-sig"
    )
    write_csv(directory / "reviews-20241101.csv", build_review_report(language), "utf-8-sig")
    return directory
