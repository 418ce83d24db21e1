"""The check that every count in a sentence is the number of evidence rows behind it."""

from string import Formatter

import pandas as pd

from etl.calibration.surprisal import MIN_REPORTED_SURPRISAL
from etl.signals.evidence import iter_evidence_rows

# Whole numbers that do not count rows: durations, distinct values within the rows, and counts within a text.
NOT_ROW_COUNTS = {
    "days",
    "gap",
    "age",
    "usual",
    "usual_hours",
    "typical_days",
    "places",
    "parties",
    "citing",
    "doi_count",
    "given_count",
    "institution_count",
    "tortured_phrases.count",
}


def assert_counts_equal_evidence(signal, snapshot):
    findings = signal.compute_findings(snapshot)
    findings = findings[findings["surprise"] >= MIN_REPORTED_SURPRISAL]
    texts = [text.en for text in (signal.sentence, *signal.variants.values())]
    names = {name for text in texts for _, name, spec, _ in Formatter().parse(text) if spec == ".0f"}
    names = {name for name in names if NOT_ROW_COUNTS.isdisjoint({name, f"{signal.name}.{name}"})}
    row_counts = pd.DataFrame(0, findings.index, sorted(names))
    for name, _, pairs in iter_evidence_rows(findings):
        if name in names:
            row_counts[name] += pairs["finding"].value_counts().reindex(findings.index, fill_value=0)
    for name in names:
        quoted = findings[name].dropna().astype(int)
        mismatches = quoted[quoted != row_counts[name][quoted.index]]
        assert mismatches.empty, (
            name,
            len(mismatches),
            len(quoted),
            mismatches.iloc[0],
            row_counts[name][mismatches.index[0]],
        )
