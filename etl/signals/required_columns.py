"""Entries of ``Signal.required_columns`` that several signals use. Any one of the alternatives suffices."""

ACCEPTANCE_COLUMNS = "submissions.decision|submissions.published_at"
COMPLETED_REVIEW_COLUMNS = "reviews.completed_at|reviews.recommendation|reviews.text"
CONTRIBUTOR_COLUMNS = "authorships.person_id|submissions.submitter_id"
TEXT_COLUMNS = "submissions.abstract|submissions.title"
