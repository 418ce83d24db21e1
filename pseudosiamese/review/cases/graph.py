"""The graph of people and submissions around one submission, reduced to a size that can be drawn."""

from collections import Counter
from dataclasses import dataclass
from itertools import chain, zip_longest

from pseudosiamese.review.cases.reasons import Person, Submission
from pseudosiamese.review.cases.source_rows import MAX_RELATED_PER_REASON, Participation, SubmissionRecords

MAX_SUBMISSIONS = 8
MAX_PEOPLE_PER_SIDE = 9


@dataclass(frozen=True)
class PersonNode:
    person: Person
    roles: list[str]
    named: bool  # Named in a reason.


@dataclass(frozen=True)
class RelationGraph:
    """Submissions in the middle, authors and submitters on one side, reviewers and editors on the other."""

    submissions: list[Submission]  # The explained submission first.
    author_nodes: list[PersonNode]
    reviewer_nodes: list[PersonNode]
    edges: list[Participation]


def build_graph(records: SubmissionRecords) -> RelationGraph:
    """Return the graph. Priority: people named in a reason, first authors, then those of high degree."""
    related_lists = (reason.related[:MAX_RELATED_PER_REASON] for reason in records.reasons)
    related_ids = [
        related.stored_id for related in chain.from_iterable(zip_longest(*related_lists)) if related
    ]
    submission_ids = list(dict.fromkeys([records.submission_id, *related_ids]))[:MAX_SUBMISSIONS]
    edges = _build_edges(records, submission_ids)
    named = records.named_people
    participants = {edge.person_id for edge in edges if edge.submission_id == records.submission_id}
    # Without its first author, a submission that was copied from unrelated people would have no edge.
    first_authors = {
        next((edge.person_id for edge in edges if edge.submission_id == submission_id), None)
        for submission_id in submission_ids[:2]
    }
    always_eligible = named.keys() | participants | first_authors
    degrees = Counter(edge.person_id for edge in edges)

    def rank_person(person_id: str) -> tuple[bool, bool, int, bool]:
        return (
            person_id not in named,
            person_id not in first_authors,
            -degrees[person_id],
            person_id not in participants,
        )

    def build_nodes(*roles: str) -> list[PersonNode]:
        """Return one side's nodes, ordered by the mean index of their submissions so that few edges cross."""
        edges_by_person: dict[str, list[Participation]] = {}
        for edge in edges:
            if edge.role in roles and (edge.person_id in always_eligible or degrees[edge.person_id] > 1):
                edges_by_person.setdefault(edge.person_id, []).append(edge)
        nodes = []
        for person_id in sorted(edges_by_person, key=rank_person)[:MAX_PEOPLE_PER_SIDE]:
            indices = [submission_ids.index(edge.submission_id) for edge in edges_by_person[person_id]]
            person_roles = list(dict.fromkeys(edge.role for edge in edges_by_person[person_id]))
            node = PersonNode(records.people[person_id], person_roles, person_id in named)
            nodes.append((sum(indices) / len(indices), node))
        return [node for _, node in sorted(nodes, key=lambda pair: pair[0])]

    author_nodes, reviewer_nodes = build_nodes("author", "submitter"), build_nodes("reviewer", "editor")
    drawn = {(node.person.stored_id, role) for node in author_nodes + reviewer_nodes for role in node.roles}
    return RelationGraph(
        [Submission.build_from_row(records.submissions[submission_id]) for submission_id in submission_ids],
        author_nodes,
        reviewer_nodes,
        [edge for edge in edges if (edge.person_id, edge.role) in drawn],
    )


def _build_edges(records: SubmissionRecords, submission_ids: list[str]) -> list[Participation]:
    """Return the participations in ``submission_ids``. A submitting author gets only an author edge."""
    participations = [row for row in records.participations if row.submission_id in submission_ids]
    authorships = {row for row in participations if row.role == "author"}
    edges = []
    for row in participations:
        if row.role != "submitter":
            edges.append(row)
        elif (as_author := row._replace(role="author")) not in authorships:
            # A log without authorships has the authors only as a list of names.
            is_listed = records.people[row.person_id].name in records.parse_author_list(row.submission_id)
            edges.append(as_author if is_listed else row)
    return edges
