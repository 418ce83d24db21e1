"""Read the public logs, and reduce them to a period or to fewer columns."""

from pathlib import Path

import pandas as pd

from .planting import Planting, Tables, compute_revision_dates, compute_turnaround_days, parse_dates

# The journal that each publisher's log contributes as a host. Like eLife's, their subject is biology.
HOST_JOURNALS = {"plos": "ppat", "mdpi": "Cells", "peerj": "PeerJ"}
LIFE_SCIENCE_SUBJECTS = (
    r"\((?:BLS|HSC|ENV)\)"  # Retraction Watch's codes for biology, health and environment.
)


def read_log(data_directory: Path, name: str) -> Tables:
    """Return the tables of `logs/<name>`."""
    paths = sorted((data_directory / "logs" / name).glob("*.csv.gz"))
    return {path.name.removesuffix(".csv.gz"): pd.read_csv(path, dtype=str) for path in paths}


def read_foreign_texts(data_directory: Path) -> pd.DataFrame:
    """Return the `title` and `abstract` of real machine-learning papers, without those with LaTeX markup."""
    texts = pd.read_csv(data_directory / "abstracts" / "en.csv.gz", dtype=str).dropna()
    return texts[~(texts["title"] + texts["abstract"]).str.contains(r"[$\\]|http")].drop_duplicates("title")


def read_foreign_titles(data_directory: Path) -> pd.Series:
    """Return real titles from engineering, physics, business and the social sciences."""
    articles = pd.read_csv(data_directory / "retractions" / "sample.csv.gz", dtype=str)
    return articles.loc[~articles["Subject"].str.contains(LIFE_SCIENCE_SUBJECTS), "Title"].drop_duplicates()


def select_submissions(tables: Tables, mask: pd.Series) -> Tables:
    """Return the submissions in `mask`, with their rows in the other tables."""
    submission_ids = tables["submissions"].loc[mask, "submission_id"]
    return drop_unreferenced_people(
        {
            name: table[table["submission_id"].isin(submission_ids)] if "submission_id" in table else table
            for name, table in tables.items()
        }
    )


def sample_period(tables: Tables, submission_count: int | None) -> Tables:
    """Return the `submission_count` consecutive submissions around the median date, or all if it is None.

    Unlike a random sample, a period keeps the log's density, and so its series and its editors' loads.
    """
    ranks = parse_dates(tables["submissions"]["submitted_at"]).rank(method="first")
    if submission_count is None or submission_count >= len(ranks):
        return tables
    start = (len(ranks) - submission_count) // 2
    return select_submissions(tables, ranks.between(start + 1, start + submission_count))


def drop_unreferenced_people(tables: Tables) -> Tables:
    if "people" not in tables:
        return tables
    references = {"submissions": "editor_id", "authorships": "person_id", "reviews": "reviewer_id"}
    person_ids = pd.concat([tables[name][column] for name, column in references.items() if name in tables])
    people = tables["people"]
    return tables | {"people": people[people["person_id"].isin(person_ids.astype(object))]}


def join_author_names(authorships: pd.DataFrame, people: pd.DataFrame) -> pd.Series:
    """Return each submission's byline in the format of the `authors` column, indexed by `submission_id`."""
    authors = authorships.merge(people[["person_id", "name"]]).dropna(subset="name")
    authors = authors.sort_values("position", key=pd.to_numeric, kind="stable")
    return authors["name"].astype(object).groupby(authors["submission_id"]).agg("; ".join)


def build_title_log(data_directory: Path, name: str, submission_count: int) -> Tables:
    """Return a period of one of `HOST_JOURNALS`, with only dates, titles and author names.

    The dates are the journal's own. Bylines are eLife's, and so are the titles where the log has none. They
    are assigned in date order, so that a team's papers and a series stay close in time.
    """
    submissions = pd.read_csv(data_directory / "logs" / name / "submissions.csv.gz", dtype=str)
    submissions = submissions[submissions["journal"] == HOST_JOURNALS[name]]
    submissions = submissions[compute_turnaround_days(submissions) >= 0]
    elife = read_log(data_directory, "elife")
    submission_count = min(submission_count, len(submissions), len(elife["submissions"]))
    host, donor = (
        sample_period({"submissions": table}, submission_count)["submissions"]
        .sort_values("submitted_at", key=parse_dates, kind="stable")
        .reset_index(drop=True)
        for table in (submissions, elife["submissions"])
    )
    bylines = join_author_names(elife["authorships"], elife["people"])
    host = host.assign(title=host.get("title", donor["title"]), authors=donor["submission_id"].map(bylines))
    columns = ["submission_id", "journal", "title", "authors", "submitted_at", "decision", "decided_at"]
    return {"submissions": host[columns]}


def reduce_authors_to_names(planting: Planting) -> Planting:
    """Return the log as a vendor's sheet shows it: authors are names, and a revision is a row `<id>.R1`.

    Editors and reviewers keep their accounts. Submissions are renumbered, in the truth too.
    """
    tables = planting.tables
    submissions = tables["submissions"].sort_values("submitted_at", key=parse_dates, kind="stable")
    submissions = submissions.set_index("submission_id")
    numbers = pd.Series(range(1, len(submissions) + 1), submissions.index).astype(str).str.zfill(5)
    new_ids = "MS-" + submissions["submitted_at"].str[:4] + "-" + numbers
    authorships, people = tables["authorships"], tables["people"]
    rows = submissions.assign(submission_id=new_ids, authors=join_author_names(authorships, people))
    if "added_at" in authorships:
        is_revised = compute_turnaround_days(rows) > 1
        revisions = rows.assign(submission_id=new_ids + ".R1", submitted_at=compute_revision_dates(rows))
        is_original = authorships["added_at"] == authorships["submission_id"].map(rows["submitted_at"])
        originals = rows.assign(
            authors=join_author_names(authorships[is_original], people),
            decision="revise",
            decided_at=revisions["submitted_at"],
            published_at=None,
        )
        rows = pd.concat([rows[~is_revised], originals[is_revised], revisions[is_revised]])
    reviews = tables["reviews"].assign(submission_id=tables["reviews"]["submission_id"].map(new_ids))
    # Under the header `submission_id`, ids are taken literally and `.R1` would be another submission.
    rows = rows.reset_index(drop=True).rename(columns={"submission_id": "Manuscript ID"})
    reduced = {"submissions": rows, "people": people, "reviews": reviews}
    return Planting(drop_unreferenced_people(reduced), planting.truth.rename(new_ids.to_dict()))
