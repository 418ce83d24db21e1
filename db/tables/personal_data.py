"""What each text, JSON and binary column holds about people. ``erase`` works from these declarations.

A test fails if such a column of any table is missing here.
"""

from enum import Enum, auto

from sqlalchemy import Column

from db.tables.base import metadata


class Content(Enum):
    IMPERSONAL = auto()  # Nothing that identifies a person.
    OWNER_ID = auto()  # The person id of the row's subject. The row is deleted.
    OWNED = auto()  # Deleted with its row, which another column identifies.
    PERSON_ID = auto()  # A reference to a person. It becomes NULL.
    IDENTIFIER = auto()  # The email or ORCID of the row's subject. The row is deleted.
    ACCOUNT_EMAIL = auto()  # The email of an editor's account. It becomes NULL, or else the marker.
    FREE_TEXT = auto()  # Text or JSON in which mentions are replaced by the marker.
    RAW_INPUT = auto()  # Unparsed input. It becomes NULL if it mentions the person.
    DISPOSABLE = auto()  # Cannot be searched, and the product works without it. The table is emptied.
    SPECIAL = auto()  # Has its own step in ``etl.erasure``.
    RETAINED = auto()  # A documented exception: published text, or a keyed hash.


# Table -> content -> column names.
_DECLARATIONS: dict[str, dict[Content, str]] = {
    "submissions": {
        Content.IMPERSONAL: "submission_id journal section decision previous_id article_type doi",
        Content.PERSON_ID: "submitter_id editor_id",
        Content.SPECIAL: "authors",
        Content.RETAINED: "title abstract",
    },
    "people": {Content.OWNER_ID: "person_id", Content.OWNED: "name email affiliation country orcid"},
    "authorships": {Content.IMPERSONAL: "submission_id", Content.OWNER_ID: "person_id"},
    "reviews": {
        Content.IMPERSONAL: "submission_id recommendation review_id",
        Content.PERSON_ID: "reviewer_id",
        Content.SPECIAL: "text",
    },
    "events": {
        Content.IMPERSONAL: "action submission_id",
        Content.OWNER_ID: "person_id",
        Content.OWNED: "ip device",
    },
    "labels": {Content.IMPERSONAL: "submission_id label kind"},
    "suggestions": {
        Content.IMPERSONAL: "submission_id",
        Content.IDENTIFIER: "email orcid",
        Content.SPECIAL: "name",
        Content.OWNED: "affiliation",
    },
    "cited_works": {Content.IMPERSONAL: "submission_id doi"},
    "outline": {Content.IMPERSONAL: "table_name", Content.DISPOSABLE: "block"},
    "set_aside": {
        Content.IMPERSONAL: "table_name column_name reason submission_id",
        Content.OWNER_ID: "person_id",
        Content.FREE_TEXT: "file",
        Content.RAW_INPUT: "cells",
    },
    "retired_submissions": {Content.IMPERSONAL: "submission_id"},
    "id_aliases": {Content.IMPERSONAL: "table_name", Content.SPECIAL: "source_id stored_id"},
    "undo_records": {Content.IMPERSONAL: "table_name operation", Content.DISPOSABLE: "block"},
    "published_articles": {Content.IMPERSONAL: "submission_id fields"},
    "retractions": {Content.IMPERSONAL: "doi kind"},
    "loads": {Content.IMPERSONAL: "system counts filled"},
    "mappings": {Content.IMPERSONAL: "system mapping"},
    "text_vectors": {Content.SPECIAL: "text_keys sketches"},
    "searches": {Content.IMPERSONAL: "genre", Content.DISPOSABLE: "result"},
    "models": {Content.IMPERSONAL: "version weights report"},
    "runs": {Content.IMPERSONAL: "model_version not_run added"},
    "scores": {Content.IMPERSONAL: "submission_id model_version kind case_id exemptions"},
    "deviations": {Content.IMPERSONAL: "submission_id role", Content.OWNER_ID: "person_id"},
    "findings": {
        Content.IMPERSONAL: "submission_id signal related figures",
        Content.OWNER_ID: "person_id other_person_id",
    },
    "finding_evidence": {
        Content.IMPERSONAL: "submission_id signal name table_name",
        Content.DISPOSABLE: "person_id row_keys",
    },
    "document_drafts": {
        Content.IMPERSONAL: "submission_id document language",
        Content.IDENTIFIER: "account_email",
        Content.FREE_TEXT: "text",
    },
    "desk": {Content.IMPERSONAL: "secret"},
    "accounts": {
        Content.IDENTIFIER: "email",
        Content.OWNED: "name journals people password_hash token_hash stamp",
    },
    "history": {
        Content.IMPERSONAL: "submission_id action case_id status kind",
        Content.ACCOUNT_EMAIL: "actor assignee",
        Content.FREE_TEXT: "note",
        Content.SPECIAL: "evidence",
        Content.RETAINED: "row_hashes",
    },
    "case_submissions": {Content.IMPERSONAL: "submission_id"},
    "case_people": {Content.OWNER_ID: "person_id", Content.OWNED: "finding"},
    "case_events": {
        Content.IMPERSONAL: "action covered_ids submission_ids value",
        Content.OWNER_ID: "person_id",
        Content.ACCOUNT_EMAIL: "actor",
        Content.FREE_TEXT: "note",
    },
    "case_attachments": {Content.SPECIAL: "file_name content"},
    "submission_arrivals": {Content.IMPERSONAL: "submission_id"},
    "verdict_changes": {Content.IMPERSONAL: "submission_id changes"},
    "saved_requests": {Content.DISPOSABLE: "request_key"},
    "watch_entries": {
        Content.IMPERSONAL: "kind journals covered_ids end_action",
        Content.OWNER_ID: "person_id",
        Content.IDENTIFIER: "value",
        Content.ACCOUNT_EMAIL: "owner",
        Content.FREE_TEXT: "reason",
    },
    "watch_events": {Content.IMPERSONAL: "action", Content.ACCOUNT_EMAIL: "actor", Content.FREE_TEXT: "note"},
    "rules": {
        Content.IMPERSONAL: "journal article_type section signals",
        Content.ACCOUNT_EMAIL: "owner ended_by",
        Content.FREE_TEXT: "reason",
    },
    "hidden_flags": {Content.IMPERSONAL: "submission_id"},
    "sightings": {Content.IMPERSONAL: "submission_id marks"},
    "audits": {Content.IMPERSONAL: "submission_id"},
    "nights": {Content.IMPERSONAL: "source_key sizes alerts digest"},
    "erasures": {Content.RETAINED: "fingerprint"},
    "erased_conflicts": {Content.IMPERSONAL: "submission_id", Content.RETAINED: "fingerprint"},
}


def get_declared_columns(*contents: Content) -> list[Column]:
    """Return the columns that are declared to hold one of ``contents``."""
    return [
        metadata.tables[table_name].c[column_name]
        for table_name, declaration in _DECLARATIONS.items()
        for content in contents
        for column_name in declaration.get(content, "").split()
    ]
