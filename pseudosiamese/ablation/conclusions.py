"""An ablation's findings in plain words. A difference is called clear only if its interval excludes zero."""

from collections.abc import Iterable, Iterator

import pandas as pd

from pseudosiamese.ablation.breakdowns import MISSING_GROUP_LABEL
from pseudosiamese.ablation.results import AblationResults
from pseudosiamese.ablation.wording import Gettext, join_sentences, join_titles, translate_models
from pseudosiamese.review.i18n import get_translations
from pseudosiamese.training.train import TOO_FEW_LABELS_REASON

_MIN_RELIABLE_CASES = 20
_MIN_RELIABLE_FALSE_ALARMS = 20
_MIN_METRIC_GAP = 0.005  # Smaller differences in a metric are lost in rounding.


def build_conclusions(results: AblationResults, language: str) -> dict[str, str]:
    """Return the answer to each question of the report, keyed by question. Both are in ``language``."""
    _ = get_translations(language).gettext
    models = translate_models(results.models, _)
    answers: dict[str, Iterable[str]] = {
        _("What was tested?"): _describe_test_set(results, _),
        _("Does it work?"): _describe_detection(results, _),
        _("Does it take both authors and reviewers?"): _describe_roles(models, _),
        _("Would a simpler method do as well?"): [
            *_describe_baselines(models, _),
            *_describe_selection_bias(results, _),
        ],
        _("Which evidence matters most?"): _describe_statistics(models, _),
    }
    if not results.simulated:
        answers[_("Did the labels help?")] = _describe_training(results, _)
    answers[_("Do false alarms fall evenly?")] = _describe_false_alarm_parity(results, _)
    return {question: join_sentences(sentences, _) for question, sentences in answers.items()}


def _describe_test_set(results: AblationResults, _: Gettext) -> Iterator[str]:
    sample = results.sample
    counts = {
        "stored": f"{sample.stored_label_count:,}",
        "training": f"{sample.training_label_count:,}",
        "training_positives": f"{sample.training_misconduct_count:,}",
        "tested": f"{len(results.misconduct):,}",
        "positives": f"{results.misconduct.sum():,}",
        "cases": sample.cases,
    }
    if results.simulated:
        if sample.stored_label_count:
            yield (
                _(
                    "Your %(stored)s labels lack later cases, both confirmed and clean, to test on, so "
                    "nothing here measures real misconduct."
                )
                % counts
            )
        else:
            yield _("There are no labels, so nothing here measures real misconduct.")
        yield (
            _(
                "Simulated misconduct was planted into a copy of your log, to see how much of it your "
                "columns reveal. Real offenders may be harder to find. The test has %(positives)s "
                "planted submissions among %(tested)s."
            )
            % counts
        )
    else:
        yield (
            _(
                "Each model learnt from %(training)s earlier labels, %(training_positives)s of them "
                "misconduct, and was tested on %(tested)s later ones, %(positives)s of them "
                "misconduct."
            )
            % counts
        )
    if sample.cases < _MIN_RELIABLE_CASES:
        yield _("Those %(positives)s form only %(cases)s separate cases, so every figure is rough.") % counts
    if sample.has_selection_bias and not results.simulated:
        shares = {
            "labelled": f"{sample.labelled_flag_count / sample.labelled:.0%}",
            "overall": f"{sample.flags / sample.submissions:.0%}",
        }
        yield (
            _(
                "The labels lean to flagged papers: %(labelled)s of them are flagged, against "
                "%(overall)s of the log. That flatters recall, because misconduct that was never "
                "flagged was seldom labelled. It also overstates the false-alarm rate."
            )
            % shares
        )


def _describe_detection(results: AblationResults, _: Gettext) -> Iterator[str]:
    row = results.models.loc[results.featured]
    clean_count = row["false_alarms"] + row["passed"]
    figures = {
        "caught": f"{row['caught']:,}",
        "positives": f"{row['caught'] + row['missed']:,}",
        "recall": f"{row['recall']:.0%}",
        "false_alarms": f"{row['false_alarms']:,}",
        "clean": f"{clean_count:,}",
        "rate": f"{row['false_alarms'] / clean_count:.1%}",
    }
    if row["roc_auc_low"] <= 0.5:
        yield _("As far as these labels can tell, its ranking is no better than chance.")
    else:
        yield _("Its ranking is clearly better than chance.")
    if results.simulated:
        yield (
            _(
                "Before any training, the model flagged %(caught)s of the %(positives)s planted "
                "submissions (%(recall)s), and %(false_alarms)s of the %(clean)s others (%(rate)s). "
                "Those others are your own papers. They count as false alarms here, though some may "
                "be real finds, and that lowers every figure of list quality."
            )
            % figures
        )
    else:
        yield (
            _(
                "The model flagged %(caught)s of the %(positives)s misconduct submissions "
                "(%(recall)s), and %(false_alarms)s of the %(clean)s clean ones (%(rate)s)."
            )
            % figures
        )


def _describe_roles(models: pd.DataFrame, _: Gettext) -> Iterator[str]:
    single_roles = models.loc[["author", "reviewer"]]
    if len(_select_worse_models(single_roles)) == 2:
        yield _("Yes.")
    elif len(better := _select_better_models(single_roles)):
        yield _("No: %(titles)s did better.") % {"titles": join_titles(better["title"], _)}
    else:
        yield _("These labels cannot tell.")
    quality = models["average_precision"].map("{:.2f}".format).to_dict()
    yield (
        _(
            "List quality (average precision; 1 is perfect, and chance is %(chance)s) is "
            "%(combined)s with both, %(author)s with authors only and %(reviewer)s with reviewers "
            "only."
        )
        % quality
    )


def _describe_baselines(models: pd.DataFrame, _: Gettext) -> Iterator[str]:
    baselines = models[models["group"] == "baseline"].sort_values("average_precision", ascending=False)
    best = baselines.iloc[0]
    values = {
        "title": join_titles([best["title"]], _),
        "best": f"{best['average_precision']:.3f}",
        "ours": f"{models['average_precision']['combined']:.3f}",
    }
    if best["average_precision_gap_low"] > 0:
        yield (
            _(
                "Yes, a baseline wins: %(title)s has clearly higher list quality, %(best)s against "
                "our %(ours)s."
            )
            % values
        )
        return
    if best["average_precision_gap"] > 0:
        yield (
            _(
                "Perhaps. A baseline wins here, by a margin that may be luck: %(title)s has list "
                "quality %(best)s against our %(ours)s."
            )
            % values
        )
        return
    if best["average_precision_gap_high"] < 0:
        yield _("No. The best of them, %(title)s, has list quality %(best)s against our %(ours)s.") % values
    else:
        yield (
            _(
                "Perhaps. The best of them, %(title)s, has list quality %(best)s against our "
                "%(ours)s, a gap that may be luck."
            )
            % values
        )
    if len(winners := baselines[baselines["recall_at_2pct_gap"] > _MIN_METRIC_GAP]):
        titles = join_titles(winners["title"], _)
        yield _("At 2%% false alarms a baseline wins: %(titles)s found more of the misconduct.") % {
            "titles": titles
        }


def _describe_selection_bias(results: AblationResults, _: Gettext) -> Iterator[str]:
    if results.sample.has_selection_bias and not results.simulated:
        yield _("The comparison favours our model: what only another method would flag was seldom labelled.")


def _describe_statistics(models: pd.DataFrame, _: Gettext) -> Iterator[str]:
    parts = models[models["group"] == "part"].sort_values("average_precision_gap")
    if len(needed := _select_worse_models(parts).head(3)):
        losses = (
            _("%(evidence)s (%(gap)s)") % {"evidence": evidence, "gap": f"{gap:+.2f}"}
            for evidence, gap in zip(needed["evidence"], needed["average_precision_gap"], strict=True)
        )
        yield _("List quality clearly falls without %(evidence)s.") % {"evidence": join_titles(losses, _)}
    else:
        yield _("Removing any one kind of evidence costs nothing that these labels show clearly.")
    if len(harmful := _select_better_models(parts)):
        yield _("It rises without %(evidence)s.") % {"evidence": join_titles(harmful["evidence"], _)}


def _describe_training(results: AblationResults, _: Gettext) -> Iterator[str]:
    training, quality = results.training, results.models["average_precision"]
    if training.adopted:
        yield _("Yes: the train command would replace the starter model.")
    else:
        yield _("No: the train command would not replace the starter model.")
    if training.comparison:
        yield _(training.why)
    else:
        yield _(TOO_FEW_LABELS_REASON) % {"count": training.confirmed + training.cleared}
    figures = {
        "before": f"{quality['starter']:.3f}",
        "after": f"{quality['combined']:.3f}",
        "count": f"{results.sample.training_label_count:,}",
    }
    yield (
        _(
            "In this report's own test, list quality is %(before)s before and %(after)s after "
            "learning from the earlier %(count)s labels."
        )
        % figures
    )


def _describe_false_alarm_parity(results: AblationResults, _: Gettext) -> Iterator[str]:
    groups = pd.concat([results.by_journal, results.by_country])
    groups = groups.rename({MISSING_GROUP_LABEL: _(MISSING_GROUP_LABEL)})
    if groups["is_outlier"].any():
        names = _(", ").join(groups.index[groups["is_outlier"]])
        yield _(
            "No. Clean submissions were flagged clearly more often for: %(names)s. Read those false alarms."
        ) % {"names": names}
    elif (count := results.by_journal["false_alarms"].sum()) < _MIN_RELIABLE_FALSE_ALARMS:
        yield _("The test has too few false alarms to tell: %(count)s. No journal or country stands out.") % {
            "count": count
        }
    else:
        yield _("As far as the test shows. No journal or country has clearly more than the rest.")


def _select_worse_models(models: pd.DataFrame) -> pd.DataFrame:
    return models[
        (models["average_precision_gap_high"] < 0) & (models["average_precision_gap"] < -_MIN_METRIC_GAP)
    ]


def _select_better_models(models: pd.DataFrame) -> pd.DataFrame:
    return models[
        (models["average_precision_gap_low"] > 0) & (models["average_precision_gap"] > _MIN_METRIC_GAP)
    ]
