"""One small synthetic publisher, as the input tables. ``sources`` writes it in each system's format."""

import random
from datetime import UTC, datetime, timedelta
from itertools import product
from zoneinfo import ZoneInfo

TIME_ZONE = "Asia/Shanghai"
JOURNAL = "marsh"
SELF_REVIEWED_ID, DUPLICATE_ID = 9, 22
_START = datetime(2024, 1, 8, 1, 0, tzinfo=UTC)
_WORDS = """reed heron silt tide peat sedge fen estuary salinity carbon methane vole otter dyke sluice pollen
    lichen midge eel sediment nitrate willow alder bittern drought flood grazing seed root burrow""".split()  # noqa: SIM905
_GIVEN_NAMES = ["Ada", "Bo", "Chidi", "Dana", "Émile", "Fen"]
_FAMILY_NAMES = ["Okafor", "Lind", "Wang", "Souza", "Núñez", "Haas"]


def to_site_time(timestamp):
    return timestamp and timestamp.astimezone(ZoneInfo(TIME_ZONE)).replace(tzinfo=None)


def _build_people():
    return {
        row_id: {
            "person_id": row_id,
            "given": given_name,
            "family": family_name,
            "name": f"{given_name} {family_name}",
            "email": f"{_WORDS[row_id % 30]}{row_id}@uni{row_id % 7}.example",
            "affiliation": f"University of {_WORDS[row_id % 7].title()}",
            "country": ["NG", "SE", "CN", "BR"][row_id % 4],
            "registered_at": _START - timedelta(days=40 * row_id),
        }
        for row_id, (given_name, family_name) in enumerate(product(_GIVEN_NAMES, _FAMILY_NAMES), 1)
    }


def _build_tables():
    rng = random.Random(3)
    submissions, authorships, reviews = [], [], []

    def sample_words(word_count):
        return " ".join(rng.choices(_WORDS, k=word_count)).capitalize()

    def sample_later_time(timestamp, min_days, max_days):
        return timestamp + timedelta(days=min_days, minutes=rng.randrange((max_days - min_days) * 1440))

    for row_id in range(1, 25):
        submitted_at = sample_later_time(_START + timedelta(days=9 * row_id), 0, 5)
        decision = None if row_id > 20 else ["accept", "reject", "accept"][row_id % 3]
        decided_at = decision and sample_later_time(submitted_at, 60, 70)
        author_ids = rng.sample(range(3, 25), rng.randint(1, 3))
        submissions.append(
            {
                "submission_id": row_id,
                "submitted_at": submitted_at,
                "journal": JOURNAL,
                "section": ["Articles", "Notes"][row_id % 2],
                "title": f"{sample_words(6)} & 湿地",
                "abstract": f"{sample_words(40)}, at p < 0.05.",
                "submitter_id": author_ids[0],
                "editor_id": 1 + row_id % 2,
                "decision": decision,
                "decided_at": decided_at,
            }
        )
        authorships += [
            {"submission_id": row_id, "person_id": person, "position": index}
            for index, person in enumerate(author_ids, 1)
        ]
        reviewers = rng.sample(range(25, 37), 3)
        reviewers[0] = author_ids[0] if row_id == SELF_REVIEWED_ID else reviewers[0]
        for index, reviewer in enumerate(reviewers):
            invited_at = sample_later_time(submitted_at, 2, 9)
            responded_at = sample_later_time(invited_at, 1, 4)
            is_completed = index < 2 and decision is not None
            recommendation = rng.choice(["accept", "minor revision", "major revision", "reject"])
            reviews.append(
                {
                    "submission_id": row_id,
                    "reviewer_id": reviewer,
                    "round": 1,
                    "invited_at": invited_at,
                    "responded_at": responded_at,
                    "completed_at": sample_later_time(responded_at, 8, 40) if is_completed else None,
                    "declined": index == 2,
                    "recommendation": recommendation if is_completed else None,
                    "text": f'{sample_words(30)}; see "table {row_id}".' if is_completed else None,
                }
            )
    submissions[DUPLICATE_ID - 1] |= {
        key: submissions[DUPLICATE_ID - 2][key] for key in ("title", "abstract")
    }
    return submissions, authorships, reviews


PEOPLE = _build_people()
SUBMISSIONS, AUTHORSHIPS, REVIEWS = _build_tables()


def get_authors(submission):
    return [
        PEOPLE[row["person_id"]] for row in AUTHORSHIPS if row["submission_id"] == submission["submission_id"]
    ]
