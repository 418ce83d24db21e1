"""The cleaned log. Times are naive UTC, and ids are prefixed as in ``db.ids``."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Index,
    Integer,
    LargeBinary,
    Table,
    Text,
    null,
)

from db.tables.base import metadata

# SQLite numbers rows itself only under the type name INTEGER.
Serial = BigInteger().with_variant(Integer, "sqlite")
# Marks a column added to a released table. A NULL in it leaves the row hash as it was before the migration.
HASHED_IF_PRESENT = {"hashed_if_present": True}


def _build_digest_column() -> Column[int]:
    """Return the row-hash column, by which a load skips unchanged rows. Any other update clears it.

    It precedes long texts, since SQLite reads through every column before the one requested.
    """
    return Column("digest", BigInteger, onupdate=null())


submissions = Table(
    "submissions",
    metadata,
    Column("submission_id", Text, primary_key=True),
    Column("submitted_at", DateTime, nullable=False),
    Column("journal", Text),
    Column("section", Text),
    _build_digest_column(),
    Column("title", Text),
    Column("abstract", Text),
    Column("submitter_id", Text),
    Column("editor_id", Text),
    Column("decision", Text),
    Column("decided_at", DateTime),
    Column("published_at", DateTime),
    Column("previous_id", Text),
    Column("authors", Text),
    Column("article_type", Text, info=HASHED_IF_PRESENT),
    Column("doi", Text, info=HASHED_IF_PRESENT),  # In the source's letter case; compare it in lower case.
)

people = Table(
    "people",
    metadata,
    Column("person_id", Text, primary_key=True),
    Column("name", Text),
    Column("email", Text),
    Column("affiliation", Text),
    Column("country", Text),
    Column("orcid", Text),
    Column("registered_at", DateTime),
    _build_digest_column(),
)

authorships = Table(
    "authorships",
    metadata,
    Column("submission_id", Text, primary_key=True),
    Column("person_id", Text, primary_key=True, index=True),
    Column("position", Integer),
    Column("added_at", DateTime),
    Column("removed_at", DateTime),
    _build_digest_column(),
)

reviews = Table(
    "reviews",
    metadata,
    Column("review_key", Serial, primary_key=True),
    Column("submission_id", Text, nullable=False, index=True),
    Column("reviewer_id", Text, index=True),
    Column("round", Integer),
    Column("suggested_by_author", Boolean),
    Column("invited_at", DateTime),
    Column("responded_at", DateTime),
    Column("completed_at", DateTime),
    Column("declined", Boolean),
    Column("recommendation", Text),
    _build_digest_column(),
    Column("text", Text),
    Column("review_id", Text, info=HASHED_IF_PRESENT),
)

events = Table(
    "events",
    metadata,
    Column("event_key", Serial, primary_key=True),
    Column("person_id", Text, nullable=False),
    Column("at", DateTime, nullable=False),
    Column("action", Text, nullable=False),
    Column("submission_id", Text),
    Column("ip", Text),
    Column("device", Text),
    _build_digest_column(),
    Index(None, "person_id", "at"),
)

labels = Table(
    "labels",
    metadata,
    Column("submission_id", Text, primary_key=True),
    Column("label", Text, nullable=False),
    Column("kind", Text),
    Column("labelled_at", DateTime),
    _build_digest_column(),
)

# Reviewers whom the authors proposed, invited or not. They need no account, so there is no person_id.
suggestions = Table(
    "suggestions",
    metadata,
    Column("suggestion_key", Serial, primary_key=True),
    Column("submission_id", Text, nullable=False, index=True),
    Column("name", Text),
    Column("email", Text),
    Column("affiliation", Text),
    Column("orcid", Text),
    _build_digest_column(),
)

# The input table "references", which is a reserved word in SQL. DOIs are in lower case.
references = Table(
    "cited_works",
    metadata,
    Column("submission_id", Text, primary_key=True),
    Column("doi", Text, primary_key=True),
    Column("added_at", DateTime),
    _build_digest_column(),
)

# The columnar cache of the tables above: see db.repositories.columnar_cache. A block is an Arrow table.
outline = Table(
    "outline",
    metadata,
    Column("table_name", Text, primary_key=True),
    Column("place", Integer, primary_key=True, autoincrement=False),
    Column("block", LargeBinary, nullable=False),
)

# One row. Work begun on one revision of the log is stored only if that is still the revision.
log_state = Table(
    "log_state",
    metadata,
    Column("log_id", Integer, primary_key=True, autoincrement=False),
    Column("revision", Integer, nullable=False),
)

# Rows that could not be used and cells that were blanked, each kept once however often it is loaded.
set_aside = Table(
    "set_aside",
    metadata,
    Column("set_aside_key", BigInteger, primary_key=True, autoincrement=False),
    Column("loaded_at", DateTime, nullable=False),
    Column("file", Text, nullable=False),
    Column("row", Integer, nullable=False),
    Column("table_name", Text, nullable=False),
    Column("column_name", Text),
    Column("whole_row", Boolean, nullable=False),
    Column("reason", Text, nullable=False),
    # The row's ids, where they could be parsed.
    Column("submission_id", Text),
    Column("person_id", Text),
    # The row or cell as given, as plain text. The only column here that can hold a name or an address.
    Column("cells", Text),
)

loads = Table(
    "loads",
    metadata,
    Column("load_id", Integer, primary_key=True),
    Column("loaded_at", DateTime, nullable=False),
    Column("system", Text, nullable=False),
    Column("newest", DateTime),
    # Table name -> {"added": ..., "updated": ..., "unchanged": ...}.
    Column("counts", JSON, nullable=False),
    # The columns in which this load or an earlier one held a value, such as "events.ip".
    Column("filled", JSON, nullable=False),
    Column("is_published", Boolean),  # True if the source was the published record, and not a log.
)

# Each system's remembered import options. Unprefixed ids belong to the system "".
mappings = Table(
    "mappings",
    metadata,
    Column("system", Text, primary_key=True),
    Column("mapping", JSON, nullable=False),
)
