"""Names, linked accounts and institutions."""

from itertools import combinations

import pandas as pd
import pytest

import pseudosiamese
from etl.identity.accounts import link_accounts
from etl.identity.institutions import normalize_institutions
from etl.identity.names import NameIndex, are_names_compatible, normalize_names
from tests.scoring.journal import Journal

ORCID = "0000-0002-9079-593X"
# Each row holds spellings of one institution, and no two rows are the same institution.
INSTITUTIONS = [
    [
        "University of Washington",
        "Dept. of Biology, Univ. of Washington, Seattle, WA",
        "University of Washington School of Medicine",
    ],
    [
        "Washington University",
        "Washington University in St. Louis",
        "Washington University School of Medicine",
    ],
    ["Miami University"],
    ["University of Miami"],
    ["University of Oxford", "Oxford University", "Department of Zoology University of Oxford, Oxford, UK"],
    [
        "University of California, Berkeley",
        "UC Berkeley",
        "Howard Hughes Medical Institute, University of California at Berkeley",
    ],
    ["University of California, San Diego, La Jolla", "University of California San Diego", "UCSD"],
    ["University of Michigan", "University of Michigan–Ann Arbor", "University of Michigan, Ann Arbor, MI"],
    ["University of Michigan-Dearborn"],
    ["Indian Institute of Technology, Bombay", "Indian Institute of Technology Bombay", "IIT Bombay"],
    ["Indian Institute of Technology, Delhi"],
    [
        "Institute of Physics, Chinese Academy of Sciences",
        "State Key Laboratory of Magnetism, Institute of Physics, Chinese Academy of Sciences, Beijing",
    ],
    [
        "Institute of Zoology, Chinese Academy of Sciences",
        "Chinese Academy of Sciences, Institute of Zoology",
    ],
    ["Institute of Physics, Polish Academy of Sciences"],
    ["Technische Universität München", "Technical University of Munich"],
    ["Harvard Medical School", "Department of Physics, Harvard University"],
    ["中国科学院物理研究所", "中科院物理研究所，北京 100190"],
    ["中国科学院化学研究所"],
    ["北京大学", "北京大学生命科学学院", "生命科学学院，北京大学"],
    ["中国石油大学（华东）"],
    ["中国石油大学（北京）", "中国石油大学(北京)地球科学学院"],
]


def test_normalize_institutions_joins_spellings_and_separates_institutions():
    affiliations = pd.Series(INSTITUTIONS).explode().astype("str")
    keys = normalize_institutions(affiliations)
    assert keys.notna().all()
    for (row, text, key), (other_row, other_text, other_key) in combinations(
        zip(affiliations.index, affiliations, keys, strict=True), 2
    ):
        assert (key == other_key) == (row == other_row), (text, other_text)


@pytest.mark.parametrize(
    "affiliations", [[None], ["北京大学", "N/A"], ["Department of Biology", "Independent researcher", "-"]]
)
def test_normalize_institutions_returns_null_without_institution(affiliations):
    assert pd.isna(normalize_institutions(pd.Series(affiliations, dtype="str")).iloc[-1])


def test_normalize_names_ignores_titles_accents_and_padding():
    pairs = [("Prof. Søren O’Neil", "oneil, soren"), ("张　三", "张三教授"), ("Łukasz Weiß", "Lukasz WEISS")]
    left, right = (normalize_names(pd.Series(names, dtype="str")) for names in zip(*pairs, strict=True))
    assert left.tolist() == right.tolist()


def test_name_compatibility():
    compatible = [("Ann Berg", "Berg, A."), ("Ann K. Berg", "A. Berg"), ("Xiao-Ming Li", "Li Xiaoming")]
    compatible += [
        ("Jan Müller", "Jan Mueller"),
        ("Ben Okoro", "Benjamin Okoro"),
        ("Berg AK", "Ann Kay Berg"),
    ]
    unlike = [("Ann Berg", "Tom Berg"), ("Yan Li", "Yang Li"), ("张三", "张三丰"), ("Berg", "Ann Berg")]
    unlike += [("A. B.", "Ann Berg"), ("Ann Berg", "Ann Lund"), ("Ann E Berg", "Ann Evans")]
    left, right = (pd.Series(names, dtype="str") for names in zip(*compatible, *unlike, strict=True))
    expected = [True] * len(compatible) + [False] * len(unlike)
    assert (
        are_names_compatible(left, right).tolist() == are_names_compatible(right, left).tolist() == expected
    )
    assert [NameIndex(left).find_compatible([name])[index] for index, name in right.items()] == expected


def test_link_accounts_does_not_join_two_people_through_nameless_account():
    names = ["Ann Berg", None, "Tom Okoro"]
    accounts = pd.DataFrame(
        {"person_id": list("abc"), "name": names, "email": "ann@x.org", "orcid": None}, dtype="str"
    )
    links = link_accounts(accounts.assign(registered_at=pd.NaT))
    assert links.to_dict("list") == {"person": [0, 0, 2], "identifier_group": [0, 0, 0]}


def test_shared_email_or_orcid_is_one_person_only_under_compatible_names(tmp_path):
    journal = Journal(tmp_path, size=30)
    journal.add_submission("editor", 50, editor_id="Ann")
    journal.add_person("Ann", name="Ann Berg", email="ann@north.example")
    journal.add_person("editora", name="Tom Okoro", email="ann@north.example")
    reviewers = {
        "unlike": {"name": "Mia Chen"},
        "initial": {"name": "Patel, R."},
        "nameless": {"name": None},
        "alias": {"name": "Mia Chen", "affiliation": None},
    }
    for number, (submission_id, columns) in enumerate(reviewers.items()):
        journal.add_submission(submission_id, 60 + number)
        orcid = ORCID[:-1] + str(number)
        journal.add_person(f"{submission_id}a", name="Raj Patel", orcid=orcid)
        journal.add_person(f"{submission_id}r", orcid=orcid, **columns)
    scores = journal.compute_scores()
    assert set(scores.index[scores["flagged"]]) == {"initial", "nameless", "alias"}
    assert "editor is one of" not in str(scores["reasons"]["editor"])
    for submission_id in ("unlike", "alias"):
        assert (
            f"Reviewer {submission_id}r and author {submission_id}a have different names"
            in scores["reasons"][submission_id]
        )


def test_ingest_blanks_and_reports_masked_emails(tmp_path):
    source = tmp_path / "log"
    source.mkdir()
    (source / "submissions.csv").write_text("submission_id,submitted_at\n1,2024-01-02\n")
    (source / "people.csv").write_text("person_id,email\na,****@example.org\nb,j***n@example.org\n")
    load = pseudosiamese.ingest(source, db=tmp_path / "log.db")
    assert "people.email" not in load.filled
    assert any("2 email addresses are masked" in warning for warning in load.warnings)
