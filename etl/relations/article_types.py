"""Non-research articles, to which peer review does not apply, and numbered parts of a series."""

import numpy as np
import pandas as pd

from etl.relations.teams import get_editors
from etl.snapshot.snapshot import MISSING_INDEX, Snapshot, cache_per_snapshot

# The names that journals give to editorials and notices, as an article type, a section or a title's prefix.
_EDITORIAL_LABELS = (
    r"(?:(?:guest|invited|special issue) )?[eé]ditorial[se]?|editoriais|editoriales|editoryal"
    r"|preface|foreword"
    r"|(?:from|letter from|message from|note from) the (?:guest )?editors?(?:.in.chief)?|editor'?s'? note"
    r"|obituar(?:y|ies)|in memoriam|book reviews?|letters? to the editors?|(?:invited )?commentar(?:y|ies)"
    r"|announcements?|news|front matter"
    r"|presentaci[oó]n|pr[oó]logo|nota editorial|(?:carta|nota) del (?:editor|director)a?|rese[nñ]as?"
    r"|apresenta[cç][aã]o|pref[aá]cio|carta d[oa] editora?|resenhas?|pr[eé]face|avant.propos|comptes? rendus?"
    r"|vorwort|geleitwort|nachruf|rezension(?:en)?|prefazione|recension[ei]|redactioneel|voorwoord"
    r"|ledare|f[oö]r+ord|p[aä][aä]kirjoitus|od redakcji|s[lł]owo wst[eę]pne|[uú]vodn[ií]k|el[oő]sz[oó]"
    r"|edit[oö]r(?:den|ün notu|e mektup)|[oö]ns[oö]z|kata pengantar|pengantar redaksi|lời nói đầu|xã luận"
    r"|от (?:главного )?редак(?:ции|тора)|(?:колонка|слово) (?:главного )?редактора|предисловие|некролог"
    r"|редакционная статья|від редак(?:ції|тора)|передмова|уводник|εκδοτικό σημείωμα|πρόλογος"
    r"|דבר העור(?:ך|כת|כים)"
    r"|ال[اإ]فتتاحية|[اإ]فتتاحية(?: العدد)?|كلمة (?:العدد|رئيس التحرير|التحرير)|سرمقاله|سخن سردبیر|संपादकीय"
    r"|บทบรรณาธิการ|巻頭言|編集後記|書評|권두언|편집자의 글|편집인의 글|서평"
)
# No research title starts with these, so they need no separator.
_UNAMBIGUOUS_NOTICE_LABELS = (
    r"errat(?:um|a|as)|corrigend(?:um|a)|retraction not(?:e|ice)|expression of concern|addendum"
    r"|(?:author|publisher) correction|fe de erratas"
)
_NOTICE_LABELS = (
    r"corrections?|retractions?|correcci[oó]n|corre[cç][aã]o|retracta(?:tion|ci[oó]n)|retrata[cç][aã]o"
    r"|berichtigung|rettifica|düzeltme|sprostowanie|исправлени[ея]|ретракция|訂正|정정"
)
_NON_RESEARCH_PATTERN = (
    rf"^[\s\"“«\[(]*(?:{_EDITORIAL_LABELS}|{_NOTICE_LABELS}|{_UNAMBIGUOUS_NOTICE_LABELS})"
    r"\s*(?:$|[:：.–—(/\]\d]|- |(?:vol|no|n[uú]m|issue)\b)"
    rf"|^\W*(?:{_UNAMBIGUOUS_NOTICE_LABELS}|editorial|preface|foreword) (?:to|for|on)\b"
    # "Correction for attenuation" is research; a notice quotes or cites the article that it is about.
    r"|^\W*(?:corrections?|retractions?|comment(?:ary)?|response) (?:to|for|on|of)\s*(?:[:\"“'‘]|.*\bet al\b)"
    r"|^\W*(?:(?:guest editor\S* |special issue )?introduction\s*(?:$|:|to (?:the|this|a) (?:special|theme))"
    r"|(?:authors?'?s?'? )(?:reply|response)|reply to|response to (?:the )?(?:comment|letter)|comment on)"
    r"|^(?:(?:更正|勘误|卷首语|编者按|社论|述评|书评|撤稿)(?:$|[：:—\s（(《])"
    r"|.{0,4}(?:导言|导读|引言|前言|序言|主持人语)(?:$|[：:—]))"
    r"|^.{0,30}(?:总目次|总目录|[题者词]索引|[征投]稿(?:启事|简则|须知|指南)|征文通知|征订启事|稿约|启事|讣告|编后记"
    r"|新年[献贺寄][词辞语]|审稿(?:专家|人)(?:名单|致谢)|致谢审稿(?:专家|人)|[更订]正(?:声明|说明)?|撤稿声明)\W*$"
    r"|^\W*(?:(?:volume |annual |table of )?contents|(?:author|subject|volume) index|call for papers"
    r"|(?:acknowledge?ments? (?:of|to)|thanks? (?:you )?to|list of)"
    r"(?: our| the)? (?:peer )?(?:reviewers|referees)"
    r"|(?:instructions|guide(?:lines)?) (?:to|for) authors)\s*(?:$|[:.–—(\d]|(?:in|for volume)\s\d)"
)
# An article type is chosen from a list, so a label anywhere in it counts, as in "Editorial Material".
_NON_RESEARCH_TYPE_PATTERN = (
    rf"(?:^|[\s/(])(?:{_EDITORIAL_LABELS}|{_NOTICE_LABELS}|{_UNAMBIGUOUS_NOTICE_LABELS}|reply|comment)"
    r"(?:$|[\s/),])"
)
_PART_NUMBER_PATTERN = (
    r"(?:\bpart\s+([ivx]+|\d|one|two|three)\b|[:.]\s([ivx]+)[:.]\s"
    r"|[(（]([一二三四五六上中下]|[ⅰ-ⅹ]|[ivx]+)[)）](?:$|[：:—]))"
)
MAX_EDITORIAL_DECISION_DAYS = 14  # An editors' column is decided within this time.
MIN_ABSTRACT_SHARE = 0.7  # Of a journal's submissions, for the lack of an abstract to mean anything.
MAX_COLUMN_TITLE_LENGTH = 25  # Characters of a recurring title, without digits, spaces and punctuation.
MIN_SERIES_TITLE_LENGTH = 12  # Characters. A shorter main title does not identify a series.


@cache_per_snapshot
def find_non_research_articles(snapshot: Snapshot) -> np.ndarray:
    """Return a mask over all submissions of editorials, errata and similar items.

    The evidence is the article type or the section. Where the journal's types do not tell such items from
    research, it is also a label in the title, or the form of an editors' column.
    """
    log, submissions = snapshot.tables_without_text["submissions"], snapshot.all_submissions
    types = log["article_type"].str.replace(r"[-_]", " ", regex=True)
    has_label = types.str.contains(_NON_RESEARCH_TYPE_PATTERN, case=False) | _match_label(types)
    is_typed = types.notna() & has_label.groupby(submissions["journal"]).transform("any")
    is_inferred = _match_label(log["title"]) | _find_editors_columns(snapshot)
    return (has_label | _match_label(log["section"]) | (is_inferred & ~is_typed)).to_numpy()


def _match_label(texts: pd.Series) -> pd.Series:
    return texts.str.match(_NON_RESEARCH_PATTERN, case=False)


def _find_editors_columns(snapshot: Snapshot) -> pd.Series:
    """Return a mask of the items by editors only, unreviewed and soon decided, that are unlike research.

    Such an item lacks the abstract that the journal's others have, or has a short title that recurs. This
    holds in any language.
    """
    log, submissions = snapshot.tables_without_text["submissions"], snapshot.all_submissions
    authors = snapshot.all_authors
    author_count, editor_count = (
        np.bincount(authors["submission"], weights, len(submissions))
        for weights in (None, authors["person"].isin(get_editors(snapshot)))
    )
    is_slow = (
        submissions["decided"].fillna(snapshot.today) - submissions["submitted"] > MAX_EDITORIAL_DECISION_DAYS
    )
    is_unreviewed = np.bincount(snapshot.reviews["submission"], minlength=len(submissions)) == 0
    is_candidate = ~is_slow & is_unreviewed & (author_count > 0) & (editor_count == author_count)
    abstract_share = log["abstract"].notna().groupby(submissions["journal"]).transform("mean")
    lacks_abstract = log["abstract"].isna() & (abstract_share >= MIN_ABSTRACT_SHARE)
    titles = log["title"][is_candidate].dropna().str.lower().str.replace(r"[\d\s.,:()/-]+", "", regex=True)
    is_recurring = titles.duplicated(keep=False) & (titles.str.len() <= MAX_COLUMN_TITLE_LENGTH)
    return is_candidate & (lacks_abstract | is_recurring.reindex(log.index, fill_value=False))


@cache_per_snapshot
def find_series_parts(snapshot: Snapshot) -> pd.DataFrame:
    """Return, per submission, a code for its title's ``part`` number and its series' ``first`` submission.

    Both are ``MISSING_INDEX`` where the title has no part number.
    """
    titles = snapshot.tables_without_text["submissions"]["title"].str.lower()
    matches = titles[titles.str.count(_PART_NUMBER_PATTERN) > 0].str.extract(f"^(.*?){_PART_NUMBER_PATTERN}")
    main_titles = matches[0].str.replace(r"[\s.,:;–—-]+", " ", regex=True).str.strip()
    main_titles = main_titles[main_titles.str.len() >= MIN_SERIES_TITLE_LENGTH]
    rows = pd.DataFrame(
        {
            "part": pd.Series(matches[1].fillna(matches[2]).fillna(matches[3]).factorize()[0], matches.index),
            "first": main_titles.index.to_series().groupby(main_titles).transform("first"),
        }
    )
    return rows.reindex(titles.index).fillna(MISSING_INDEX).astype(int)
