"""The metrics that come of rulings. A ruling can change, so they are worked out on reading."""

from armlab.engine.store.records import ANSWER_LENGTH, CRITERIA_MET, PREFERENCE, Results


def add_ruled_metrics(results: Results) -> None:
    """A session to which a metric applies has its key, with None while the ruling is awaited."""
    manifest = results.manifest
    scores = {pair.arm_session: pair.score for pair in results.pairs}
    scores |= {pair.baseline_session: 0 for pair in results.pairs}
    for session in results.sessions:
        if manifest.task_by_id[session.task].criteria and session.has_result and not manifest.cost_only:
            grade = results.ticked.get(session.id)
            ruled = grade.criteria_met if grade else None
            session.metrics[CRITERIA_MET] = 0.0 if session.failed else ruled
        if session.id in scores:
            session.metrics[PREFERENCE] = scores[session.id]
            session.metrics[ANSWER_LENGTH] = len(results.answer(session)) if session.gradable else None
