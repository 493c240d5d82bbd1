from collections import Counter

import pytest

from armlab.engine.sets.loading import load_set
from tests.support.lab import armlab_json


def test_three_full_tasks_in_each_of_five_categories():
    loaded = load_set("httpx")
    assert list(Counter(task.category for task in loaded.tasks).values()) == [3] * 5
    assert all(task.answer and task.files and task.fact_checks and task.verify for task in loaded.tasks)
    assert [task.id for task in loaded.tasks if task.absent] == ["2.3"]
    assert "model-labelled" in loaded.spec.labels[0]


@pytest.mark.registry
def test_every_answer_holds_against_the_release():
    found = armlab_json("check", "httpx")
    assert found["warnings"] == []
    assert found["verified"] == sum(len(task.verify) for task in load_set("httpx").tasks)
