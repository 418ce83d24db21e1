"""Tables that scoring writes: text vectors, models, runs, and the current scores with their findings."""

from sqlalchemy import JSON, BigInteger, Boolean, Column, DateTime, Double, Integer, LargeBinary, Table, Text

from db.tables.base import metadata

# A row for each batch of texts that was encoded: their hashes and their sketches, as two arrays. `purpose`
# is a hash of the encoder and the kind of sketch. Neither a text nor whose it is can be read back.
text_vectors = Table(
    "text_vectors",
    metadata,
    Column("block_key", BigInteger, primary_key=True, autoincrement=False),
    Column("purpose", BigInteger, nullable=False),
    Column("text_keys", LargeBinary, nullable=False),
    Column("sketches", LargeBinary, nullable=False),
)

# Finished parts of the neighbour search, each under a hash of all that went into it.
searches = Table(
    "searches",
    metadata,
    Column("search_key", BigInteger, primary_key=True, autoincrement=False),
    Column("genre", Text, nullable=False),
    Column("result", LargeBinary, nullable=False),
)

# The starter model ships with the package and has no row. At most one row is current; with none, it is.
models = Table(
    "models",
    metadata,
    Column("version", Text, primary_key=True),
    Column("created_at", DateTime, nullable=False),
    Column("current", Boolean, nullable=False),
    Column("weights", LargeBinary, nullable=False),
    Column("report", JSON, nullable=False),
)

runs = Table(
    "runs",
    metadata,
    Column("run_id", Integer, primary_key=True),
    Column("started_at", DateTime, nullable=False),
    Column("ended_at", DateTime, nullable=False),
    Column("model_version", Text, nullable=False),
    Column("false_alarms", Double, nullable=False),
    Column("threshold", Double, nullable=False),
    Column("submissions", Integer, nullable=False),
    Column("flagged", Integer, nullable=False),
    # Signal name -> the columns it lacked, such as ["events.ip"].
    Column("not_run", JSON, nullable=False),
    Column("added", JSON),  # The names of the user's own signals.
)

# The three tables below hold the latest run. `digest` hashes the rows of a submission, less its scores.
scores = Table(
    "scores",
    metadata,
    Column("submission_id", Text, primary_key=True),
    Column("digest", BigInteger, nullable=False),
    Column("model_version", Text, nullable=False),
    Column("score", Double, nullable=False),
    Column("flagged", Boolean, nullable=False),
    Column("kind", Text),
    Column("author_deviation", Double, nullable=False),
    Column("reviewer_deviation", Double, nullable=False),
    # The earliest submission of the case; null unless flagged.
    Column("case_id", Text, index=True),
    Column("exemptions", Text),  # The names of the exemptions that apply, joined by ";".
)

# Each person's deviation, for the submissions that have findings. No person: the submission as a whole.
deviations = Table(
    "deviations",
    metadata,
    Column("submission_id", Text, nullable=False, index=True),
    Column("role", Text, nullable=False),
    Column("person_id", Text),
    Column("deviation", Double, nullable=False),
)

findings = Table(
    "findings",
    metadata,
    Column("submission_id", Text, nullable=False, index=True),
    Column("signal", Text, nullable=False),
    Column("surprise", Double, nullable=False),
    Column("person_id", Text),
    Column("other_person_id", Text),
    # Ids of the other submissions that the finding rests on, the strongest first.
    Column("related", JSON, nullable=False),
    # The numbers in the signal's sentence. Never a name, an address or a passage.
    Column("figures", JSON, nullable=False),
)
