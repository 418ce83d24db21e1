"""The publisher as EasyChair's and HotCRP's downloads."""

import json
from zoneinfo import ZoneInfo

from tests.systems.publisher import PEOPLE, REVIEWS, SUBMISSIONS, TIME_ZONE, get_authors, to_site_time
from tests.systems.sources.writers import write_csv

_COMPLETED_REVIEWS = [review for review in REVIEWS if review["completed_at"]]
_EASYCHAIR_SCORES = {"reject": -2, "major revision": -1, "minor revision": 1, "accept": 2}
_MERIT_LABELS = ["Reject", "Weak reject", "Weak accept", "Accept"]


def build_easychair_files():
    """Return each file as a list of rows. A member's number always differs from their person number."""

    def build_person_cells(person):
        return {
            "first name": person["given"],
            "last name": person["family"],
            "email": person["email"],
            "country": person["country"],
            "affiliation": person["affiliation"],
        }

    def build_member_cells(row_id):
        return {"member #": 37 - row_id, "member name": PEOPLE[row_id]["name"]}

    return {
        "submission": [
            {
                "#": submission["submission_id"],
                "title": submission["title"],
                "authors": " and ".join(person["name"] for person in get_authors(submission)),
                "submitted": f"{to_site_time(submission['submitted_at']):%Y-%m-%d %H:%M}",
                "last updated": "2024-12-01 10:00",
                "decision": submission["decision"] or "no decision",
                "abstract": submission["abstract"],
                "deleted?": "no",
            }
            for submission in SUBMISSIONS
        ],
        "author": [
            {
                "submission #": submission["submission_id"],
                **build_person_cells(person),
                "person #": person["person_id"],
            }
            for submission in SUBMISSIONS
            for person in get_authors(submission)
        ],
        "committee": [
            {"#": 37 - row_id, "person #": row_id, **build_person_cells(person), "role": "PC member"}
            for row_id, person in PEOPLE.items()
        ],
        "assignment": [
            {**build_member_cells(review["reviewer_id"]), "submission #": review["submission_id"]}
            for review in _COMPLETED_REVIEWS
        ],
        "metareview": [
            {
                "submission #": submission["submission_id"],
                **build_member_cells(submission["editor_id"]),
                "recommendation": "",
                "text": "",
            }
            for submission in SUBMISSIONS
        ],
        "review": [
            {
                "#": row_id,
                "submission #": review["submission_id"],
                **build_member_cells(review["reviewer_id"]),
                "number": 1 + row_id % 2,
                "version": 1,
                "text": review["text"],
                "scores": f"Overall evaluation: {_EASYCHAIR_SCORES[review['recommendation']]}\n"
                "Reviewer's confidence: 4",
                **dict.fromkeys(
                    ["reviewer first name", "reviewer last name", "reviewer email", "reviewer person #"]
                ),
                "date": f"{to_site_time(review['completed_at']):%Y-%m-%d}",
                "time": f"{to_site_time(review['completed_at']):%H:%M}",
            }
            for row_id, review in enumerate(_COMPLETED_REVIEWS, 1)
        ],
    }


def build_log_entry(timestamp, actor, submission_id, action, affected=None, via="", ip_address=None):
    """Return a row of HotCRP's action log."""
    return {
        "date": f"{timestamp.astimezone(ZoneInfo(TIME_ZONE)):%Y-%m-%d %H:%M:%S %z}",
        "ipaddr": ip_address or f"198.51.100.{actor}",
        "email": PEOPLE[actor]["email"],
        "roles": "",
        "affected_email": affected and PEOPLE[affected]["email"],
        "via": via,
        "paper": submission_id,
        "action": action,
    }


def build_hotcrp_files():
    """Return each CSV file as a list of rows, and ``rqc`` as a JSON object."""
    submissions, log, authors = [], [], []
    for submission in SUBMISSIONS:
        row_id = submission["submission_id"]
        byline = [
            {
                "given_name": person["given"],
                "family_name": person["family"],
                "email": person["email"],
                "affiliation": person["affiliation"],
            }
            for person in get_authors(submission)
        ]
        authors += [
            {"paper": row_id, "title": submission["title"], **author, "iscontact": "yes"} for author in byline
        ]
        submissions.append(
            {
                "pid": row_id,
                "title": submission["title"],
                "abstract": submission["abstract"],
                "authors": byline,
                "status": submission["decision"] or "submitted",
                "submitted_at": int(submission["submitted_at"].timestamp()),
                "reviews": [],
            }
        )
        log.append(
            build_log_entry(
                submission["submitted_at"],
                submission["submitter_id"],
                row_id,
                "Paper started, submitted: title",
            )
        )
        if submission["decision"]:
            log.append(
                build_log_entry(
                    submission["decided_at"], submission["editor_id"], row_id, "Decision set: Our own label"
                )
            )
    for rid, review in enumerate(REVIEWS, 1):
        row_id, reviewer = review["submission_id"], review["reviewer_id"]
        log.append(
            build_log_entry(
                review["invited_at"], 1, row_id, f"Review {rid} assigned: primary, round R2", reviewer
            )
        )
        log.append(
            build_log_entry(
                review["responded_at"],
                reviewer,
                row_id,
                f"Review {rid} {'declined' if review['declined'] else 'accepted'}",
            )
        )
        if review["completed_at"]:
            log.append(
                build_log_entry(
                    review["completed_at"], reviewer, row_id, f"Review {rid} edited, submitted: OveMer:3"
                )
            )
            submissions[row_id - 1]["reviews"].append(
                {
                    "rid": rid,
                    "round": "R2",
                    "reviewer_email": PEOPLE[reviewer]["email"],
                    "modified_at": int(review["completed_at"].timestamp()) + 86400,
                    "OveMer": 1 + list(_EASYCHAIR_SCORES).index(review["recommendation"]),
                    "ComAut": review["text"],
                }
            )
    form = {
        "OveMer": {"name": "Overall merit", "type": "radio", "values": _MERIT_LABELS},
        "ComAut": {"name": "Comments for authors", "type": "text"},
    }
    reviews = [
        {
            "paper": review["submission_id"],
            "title": "",
            "review": f"{review['submission_id']}A",
            "reviewername": PEOPLE[review["reviewer_id"]]["name"],
            "email": PEOPLE[review["reviewer_id"]]["email"],
            "Overall merit": 3,
            "Comments for authors": review["text"],
        }
        for review in _COMPLETED_REVIEWS
    ]
    return {
        "rqc": {"hotcrp_version": "3.0", "reviewform": form, "papers": submissions},
        "authors": authors,
        "reviews": reviews,
        "log": sorted(log, key=lambda row: row["date"], reverse=True),
    }


def write_files(directory, files):
    for name, content in files.items():
        if name in ("rqc", "data"):
            (directory / f"{name}.json").write_text(json.dumps(content))
        else:
            write_csv(directory / f"{name}.csv", content)
    return directory
