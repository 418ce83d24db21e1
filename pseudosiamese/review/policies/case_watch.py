"""Whom a case has put on the watch list, and whom confirming the rest of it would add."""

from dataclasses import dataclass

from db.repositories.records import read_submissions
from db.repositories.watch_list import read_entries
from pseudosiamese.review.cases.detail import Case
from pseudosiamese.review.cases.reasons import Person, filter_visible_people, read_person_names
from pseudosiamese.review.cases.responsibility import find_watched_people, propose_responsible_people
from pseudosiamese.review.permissions import RequestContext
from pseudosiamese.review.watch_access import select_editable_entries


@dataclass(frozen=True)
class CaseWatch:
    watched: list[Person]
    proposed: list[Person]  # If the submissions that are not closed are confirmed as flagged.


def read_case_watch(context: RequestContext, case: Case) -> CaseWatch:
    entries = read_entries(context.connection, case_number=case.case_number) if case.case_number else []
    current = select_editable_entries(context, [entry for entry in entries if entry.ended_at is None])
    watched_ids = [entry.value for entry in current]
    kinds = {member.submission.stored_id: member.kind for member in case.undecided_members}
    findings = context.read_findings(kinds)
    proposals = {
        key: propose_responsible_people(submission, findings[key], kinds[key])
        for key, submission in read_submissions(context.connection, kinds).items()
    }
    person_findings = {listed.person.stored_id: listed.finding for listed in case.people}
    proposed_ids = find_watched_people(proposals, person_findings).keys() - set(watched_ids)
    visible_ids = filter_visible_people(context, sorted(proposed_ids))
    people = read_person_names(context, [*watched_ids, *visible_ids])
    return CaseWatch([people[key] for key in watched_ids], [people[key] for key in visible_ids])
