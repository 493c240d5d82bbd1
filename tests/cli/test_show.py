import armlab as api
from tests.support.lab import armlab, armlab_json, model_flags, write_set


def test_show_prints_every_arm_of_one_task_and_ends_blindness_for_it(tmp_path, server, store):
    report = armlab_json("run", write_set(tmp_path), *model_flags(server))
    text = armlab("show", "last", "1.2").stdout
    assert text.count("MAX_ATTEMPTS = 3") == text.count("It makes 3 attempts (src") == 2
    assert text.index("Canonically") < text.index("== baseline #1") < text.index("== candidate #1")
    assert "client 1" not in text
    assert {s["task"] for s in report["sessions"] if store.grades.exposed(s["id"], "tester")} == {"1.2"}
    assert [s["events"][-1]["type"] for s in api.show("last", "1.2")["sessions"]] == ["ended", "ended"]
    assert "has no task '9'" in armlab("show", "last", "9").stderr
