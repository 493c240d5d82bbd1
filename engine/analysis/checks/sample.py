"""Is the sample what it seems?"""

from collections.abc import Iterator
from statistics import NormalDist, fmean

from armlab.engine.analysis.checks.evidence import Evidence
from armlab.engine.analysis.comparisons import Finding, estimate_of, task_means
from armlab.engine.analysis.figures import grouped, some_names
from armlab.engine.analysis.looks import look_words, subset_words
from armlab.engine.core.checks import Check
from armlab.engine.core.task import originals
from armlab.engine.stats.contrast import shuffled_z
from armlab.engine.stats.signflip import ALPHA, p_value
from armlab.engine.text.strings import plural

_BY_CHANCE = 0.012  # how often one of several alike corpora stands out
_FEWEST_OTHERS = 3


def _decided(evidence: Evidence) -> list[Finding]:
    primaries = (finding for finding in evidence.findings if finding.comparison.primary)
    return [finding for finding in primaries if finding.comparison.verdict in ("better", "worse")]


def chosen_tasks(evidence: Evidence) -> Iterator[Check]:
    """A part that is new, such as a quick first run, or all that has run, was not chosen by its results."""
    results = evidence.runs[-1]
    subset, sample = subset_words(results), results.sample
    if subset and sample.run_before == len(results.manifest.tasks) and not sample.only_tasks_run:
        yield Check(
            "chosen-tasks",
            None,
            "warning",
            f"This run takes {subset}. If they were picked for their results, its figures say nothing of the "
            "set. Run the whole set.",
        )


def repeated_look(evidence: Evidence) -> Iterator[Check]:
    """`compare` sets each arm against its own past, which is not the comparison that was repeated."""
    results = evidence.runs[-1]
    if len(evidence.runs) > 1 or not (look := look_words(results)):
        return
    shown = [each for each in evidence.findings if each.comparison.primary and each.comparison.no_worse]
    for finding in _decided(evidence) + shown:
        # One that allows for its looks needs no warning, and nor does a new arm beside an old one.
        arm, sample = finding.arm.arm, results.sample
        if sample.multipliers.get(arm, 1) >= sample.looks.get(arm, results.run.look):
            continue
        yield Check(
            "repeated-look",
            finding.arm.arm,
            "warning",
            f"This comparison was run before ({look}), and each look is another chance of a false verdict "
            f"on {finding.arm.name}. Read it beside {some_names(results.sample.earlier_looks, 5)}, or "
            "confirm it on new tasks.",
            (finding.metric.name,),
        )


def copied_tasks(evidence: Evidence) -> Iterator[Check]:
    tasks = evidence.runs[-1].manifest.tasks
    if copies := originals(tasks):
        named = some_names([f"{copy} repeats {original}" for copy, original in copies.items()], 5)
        questions = plural(len(tasks) - len(copies), "different question")
        yield Check(
            "copied-tasks",
            None,
            "warning",
            f"The {len(tasks):,} tasks ask only {questions} ({named}), "
            "and copies count once. Remove them, and set `repetitions` to ask a question again.",
        )


def one_corpus(evidence: Evidence) -> Iterator[Check]:
    """Any verdict weakens without a part of its tasks, so that part must also stand out from the rest."""
    for finding in _decided(evidence):
        by_id = evidence.results(finding.arm).manifest.task_by_id
        paired = task_means(finding.baseline, finding.arm, finding.metric.name)
        by_corpus = grouped((by_id[task] for task in paired), lambda task: task.corpus)
        if len(by_corpus) < 2:
            continue
        sign = 1 if fmean(finding.differences) > 0 else -1
        gains = {}
        for corpus, tasks in by_corpus.items():
            found = estimate_of(
                {task.id: paired[task.id] for task in tasks}, finding.arm, finding.comparison.scale
            )
            gains[corpus] = [sign * difference for difference in found.differences]
        standing_out = NormalDist().inv_cdf(1 - _BY_CHANCE / len(gains))
        for corpus, own in gains.items():
            rest = [gain for other, values in gains.items() if other != corpus for gain in values]
            if len(rest) < _FEWEST_OTHERS or shuffled_z(own, rest) < standing_out:
                continue
            if fmean(rest) <= 0 or p_value(rest) > ALPHA:
                yield Check(
                    "one-corpus",
                    finding.arm.arm,
                    "warning",
                    f"The corpus {corpus} carries the verdict on {finding.arm.name}: the other "
                    f"{plural(len(rest), 'task')} do not show it. Claim it for {corpus} alone, or add "
                    "repositories.",
                    (finding.metric.name,),
                )


CHECKERS = (chosen_tasks, repeated_look, copied_tasks, one_corpus)
