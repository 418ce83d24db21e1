"""The people of a JATS ``article-meta`` or ``front-stub``, with their affiliations and emails."""

import re
import unicodedata
from collections import defaultdict
from typing import NamedTuple

from lxml import etree

from etl.extract.published.article import EMAIL_PATTERN, Contributor, join_name
from etl.extract.published.xml_records import Element, get_text

MIN_MAILBOX_NAME_LENGTH = 4  # A shorter name inside a mailbox name may be a coincidence.
_AUTHOR_TYPES = {"author", "authors", "aut", "corresp", "corresponding author", "first author", "co author"}
_SUPERVISOR = re.compile(r"senior|chief|deputy|executive|managing")
_NOT_HANDLING_EDITOR = re.compile(r"copy|production|series|layout|language")
_EDITOR_NOTE = re.compile(
    r"(?:(?:(?:academic|associate|handling|guest|section|subject|scientific|responsible|action|communicating"
    r"|corresponding|monitoring|review(?:ing)?) )?editors?(?: in charge)?\s*:"
    r"|(?:edited|communicated) by\s*:?)\s*"
    r"(?:(?:prof|dr)\.?\s+)*(.+)",
    re.IGNORECASE,
)
_REVIEWER_NOTE = re.compile(r"reviewed by\s*:\s*(.+)", re.IGNORECASE)
_INITIALS_AFTER_EMAIL = re.compile(r"\s*\(([^()]{2,60})\)")
_SEPARATOR_RUN = re.compile(r"\s*([,;])[\s,;]*")
_AFFILIATION_PARTS = ("institution", "addr-line", "city", "state", "postal-code", "country", "break")
_AFFILIATION_CONTACT = re.compile(r"(?i)[;,.]?\s*(?:e-?mails?|electronic address)\s*:.*")
_FIND_AFFILIATIONS = etree.XPath(
    "aff | aff-alternatives | contrib-group/aff | contrib-group/aff-alternatives"
)


class Contributors(NamedTuple):
    authors: list[Contributor]
    editors: list[Contributor]  # The handling editor first.
    reviewers: list[Contributor]


class _Entry(NamedTuple):
    person: Contributor
    role: str  # "author", "editor", "supervisor", "reviewer" or "other".
    group: Element
    linked_ids: list[str]
    affiliations: list[Element]
    is_corresponding: bool


def read_contributors(meta: Element) -> Contributors:
    """Return the contributors by role. The members of a group author are not on the byline."""
    entries = [
        _read_entry(contrib, group)
        for group in meta.iterchildren("contrib-group")
        for contrib in group.iterchildren("contrib")
    ]
    entries = [entry for entry in entries if entry.person.name]
    _assign_affiliations(meta, entries)
    people = defaultdict(list)
    for entry in entries:
        people[entry.role].append(entry.person)
    noted_editors, noted_reviewers = [], []
    for notes in meta.iterchildren("author-notes"):
        for note in notes.iterchildren("corresp", "fn"):
            _assign_note_emails(note, entries)
        for note in notes.iterchildren("fn", "p"):
            editors, reviewers = read_credit_note(note)
            noted_editors += editors
            noted_reviewers += reviewers
    editors = people["editor"] + noted_editors + people["supervisor"]
    return Contributors(people["author"], editors, people["reviewer"] or noted_reviewers)


def read_credit_note(note: Element) -> tuple[list[Contributor], list[Contributor]]:
    """Return the editors and reviewers of a note such as "Edited by: Name, Institution"."""
    text = "; ".join(filter(None, map(get_text, note.findall("p") or [note])))
    if match := _EDITOR_NOTE.match(text):
        return _parse_credits(match[1])[:1], []
    match = _REVIEWER_NOTE.match(text)
    return [], _parse_credits(match[1]) if match else []


def _parse_credits(text: str) -> list[Contributor]:
    credits = (credit.partition(",") for credit in text.split(";"))
    return [
        Contributor(
            name.strip(" ."), affiliation=re.split(r",? and (?:approved|accepted)", rest)[0].strip() or None
        )
        for name, _, rest in credits
        if " " in name.strip()
    ]


def _read_entry(contrib: Element, group: Element) -> _Entry:
    person, roles, affiliations = Contributor(None), "", []
    linked_ids = contrib.get("rid", "").split()
    is_corresponding = contrib.get("corresp") == "yes"
    for child in contrib:
        match child.tag:
            case "xref":
                linked_ids += child.get("rid", "").split()
                is_corresponding |= child.get("ref-type") == "corresp"
            case (
                "name"
                | "string-name"
                | "name-alternatives"
                | "collab"
                | "collab-alternatives"
                | "collab-wrap"
            ):
                person.name = person.name or _read_name(child)
            case "email":
                person.email = person.email or get_text(child)
            case "contrib-id" | "uri" | "ext-link":
                if "orcid" in " ".join([child.text or "", *child.values()]).lower():
                    person.orcid = get_text(child) or child.get("{http://www.w3.org/1999/xlink}href")
            case "aff" | "aff-alternatives":
                affiliations.append(child)
            case "address":
                person.email = person.email or get_text(child.find(".//email"))
            case "role" if not child.get("vocab") and "credit" not in child.get("content-type", ""):
                roles += f" {child.get('specific-use', '')} {child.text or ''}"
    role = _classify_role(contrib.get("contrib-type", ""), group.get("content-type", ""), roles.lower())
    return _Entry(person, role, group, linked_ids, affiliations, is_corresponding)


def _classify_role(contrib_type: str, group_type: str, roles: str) -> str:
    """Classify by ``contrib-type``, else by the group's type, else by the ``role`` text.

    An author's ``role`` is often a job title or "Writing – review & editing", and does not make an editor.
    """
    if contrib_type == "author" and not group_type:
        return "reviewer" if roles.split()[:1] in (["reviewer"], ["referee"]) else "author"
    declared = re.sub("[-_]", " ", contrib_type.lower())
    group_type = group_type.lower()
    if declared in _AUTHOR_TYPES or not declared:
        if re.search("collab|investigator|member|non.byline", group_type):
            return "other"
        described = group_type if declared or "author" in group_type else f"{group_type} {roles}"
        declared = described if re.search("editor|reviewer|referee", described) else "author"
    if "editor" in declared:
        if _NOT_HANDLING_EDITOR.search(declared + roles):
            return "other"
        return "supervisor" if _SUPERVISOR.search(declared + roles) else "editor"
    if "reviewer" in declared or "referee" in declared:
        return "reviewer"
    return "author" if declared == "author" else "other"


def _read_name(element: Element) -> str | None:
    if element.tag.endswith(("-alternatives", "-wrap")):
        children = element.iterchildren(
            "name", "string-name", "collab", "collab-name", "collab-name-alternatives"
        )
        names = [name for name in map(_read_name, children) if name]
        return next((name for name in names if re.search("[A-Za-z]", name)), names[0] if names else None)
    given_name = family_name = None
    for part in element:
        if part.tag == "surname":
            family_name = get_text(part)
        elif part.tag == "given-names":
            given_name = get_text(part)
    if element.tag == "name" or (given_name and family_name):
        return join_name(given_name, family_name)
    etree.strip_elements(element, "contrib-group", "xref", "fn", "email", "aff", "address", with_tail=False)
    return get_text(element)


def _assign_affiliations(meta: Element, entries: list[_Entry]) -> None:
    """Set affiliations and countries, and the emails that are written inside affiliations."""
    shared = _FIND_AFFILIATIONS(meta)
    inline = [element for entry in entries for element in entry.affiliations]
    by_id = {
        aff.get("id"): element for element in shared + inline for aff in (element, *element.findall("aff"))
    }
    for entry in entries:
        linked = [by_id[key] for key in entry.linked_ids if key in by_id]
        entry.affiliations.extend(element for element in linked if element not in entry.affiliations)
    used = {element for entry in entries for element in entry.affiliations}
    unlinked = defaultdict(list)
    for element in shared:
        if element not in used:
            unlinked[element.getparent()].append(element)
    members = defaultdict(list)
    for entry in entries:
        if not entry.affiliations:
            # An unlinked affiliation is its whole group's. Of several labelled ones, the owner is unknown.
            candidates = unlinked[entry.group] or (unlinked[meta] if entry.role == "author" else [])
            if len(candidates) == 1 and (not used or candidates[0].get("id") is None):
                entry.affiliations.extend(candidates)
        for element in entry.affiliations:
            members[element].append(entry.person)
    for element, people in members.items():
        text, country = _read_affiliation(element, people)
        for person in people:
            person.affiliation = "; ".join(filter(None, [person.affiliation, text])) or None
            person.country = person.country or country


def _read_affiliation(element: Element, people: list[Contributor]) -> tuple[str | None, str | None]:
    if element.tag == "aff-alternatives" and len(element):
        element = element[0]
    country = None
    for part in element.iterdescendants(*_AFFILIATION_PARTS):
        part.tail = ", " + (part.tail or "")
        if part.tag == "country":
            country = get_text(part) or part.get("country")
    etree.strip_elements(element, "label", "sup", "xref", "institution-id", "phone", "fax", with_tail=False)
    for email in element.iter("email"):
        email.text, email.tail = f" {email.text or ''}", f" {email.tail or ''}"
    text = get_text(element) or ""
    if "@" in text:
        _assign_emails(text, people, is_linked=True)
        text = _AFFILIATION_CONTACT.sub("", EMAIL_PATTERN.split(text)[0])
    return _SEPARATOR_RUN.sub(r"\1 ", text).strip(" ,;.") or None, country


def _assign_note_emails(note: Element, entries: list[_Entry]) -> None:
    for element in note.iter("email", "label", "break"):
        element.text, element.tail = f" {element.text or ''}", f" {element.tail or ''}"
    text = get_text(note) or ""
    if "@" not in text:
        return
    authors = [entry for entry in entries if entry.role == "author"]
    linked = [entry for entry in entries if note.get("id") in entry.linked_ids]
    if not linked and (note.tag == "corresp" or note.get("fn-type") == "corresp"):
        linked = [entry for entry in authors if entry.is_corresponding or len(authors) == 1]
    elif not linked:
        return
    _assign_emails(text, [entry.person for entry in linked or authors], is_linked=bool(linked))


def _assign_emails(text: str, people: list[Contributor], *, is_linked: bool) -> None:
    """Give each email in ``text`` to the one person whom it identifies. An unclear one goes to nobody."""
    assigned_emails = {person.email.lower() for person in people if person.email}
    if all(person.email for person in people):
        return
    previous_end = 0
    for match in EMAIL_PATTERN.finditer(text):
        preceding_text, previous_end = text[previous_end : match.start()], match.end()
        if match[0].lower() in assigned_emails:
            continue
        label = _INITIALS_AFTER_EMAIL.match(text, match.end())
        if label:
            previous_end = label.end()
        if is_linked and len(people) == 1:
            owners = people
        else:
            owners = _find_owners(people, match[0], label[1] if label else "", preceding_text)
        if len(owners) == 1:
            owners[0].email = owners[0].email or match[0]


def _find_owners(people: list[Contributor], email: str, label: str, preceding_text: str) -> list[Contributor]:
    """Return who fits the first evidence that fits anyone: the label, a preceding name, then the mailbox."""
    label, preceding_text, mailbox = (
        "".join(_split_words(text)) for text in (label, preceding_text, email.partition("@")[0])
    )
    ranks = []
    for person in people:
        words = _split_words(person.name or "") or [person.name or ""]
        initials, full_name = "".join(word[0] for word in words), "".join(words)
        short_name = initials[:-1] + words[-1]
        ranks.append(
            (
                label in (initials, full_name, short_name),
                label == initials[0] + initials[-1],
                full_name in preceding_text,
                words[0] in mailbox and words[-1] in mailbox and len(words[0]) > 1,
                mailbox in (short_name, words[-1] + initials[:-1], initials[0] + words[-1]),
                len(words[-1]) >= MIN_MAILBOX_NAME_LENGTH and words[-1] in mailbox,
            )
        )
    best = max(ranks)
    return [person for person, rank in zip(people, ranks, strict=True) if rank == best and any(rank)]


def _split_words(text: str) -> list[str]:
    return re.findall("[a-z]+", re.sub("[\u0300-\u036f']", "", unicodedata.normalize("NFKD", text).lower()))
