import json
import subprocess

import armlab as api
from tests.support.checked import raised, run_report, searching, with_server
from tests.support.lab import armlab, armlab_json, model_flags, write_set
from tests.support.scripted import Say


def test_a_trial_runs_one_task_and_shows_what_was_sent_and_what_it_would_take(tmp_path, server):
    server.script = Say("3", usage=(1000, 10))
    folder = write_set(tmp_path, tasks=20, top='[prices."openai/scripted"]\ninput = 2\noutput = 0')
    text = " ".join(armlab("try", folder, "--reps", 3, *model_flags(server)).stdout.split())
    assert server.count == 2
    assert "+Be brief." in text and "How many attempts does client 1 make?" in text
    assert "No check failed" in text and "121,200 tokens" in text and "$0.240" in text


def test_a_trial_shows_a_broken_server_at_once(tmp_path, server):
    server.script = searching("search")
    report = run_report(tmp_path, server, "try", arms=with_server("No project is loaded"))
    assert raised(report) == [("tool-not-ready", "candidate", "blocking")]
    assert report["sent"][1]["first_replies"] == {"search": "No project is loaded"}


def test_a_trial_is_no_look_no_last_run_and_no_side_of_a_comparison(tmp_path, server):
    trial = run_report(tmp_path, server, "try", tasks=1)["run"]["id"]
    assert "only trials" in armlab("report", "last").stderr
    run = run_report(tmp_path, server, tasks=1)["run"]
    run_report(tmp_path, server, "try", tasks=1)
    assert (armlab_json("report", "last")["run"]["id"], run["look"]) == (run["id"], 1)
    assert "is a trial" in armlab("compare", trial, "last").stderr
    assert armlab("report", trial, "--fail-if-worse", "total_tokens").exit_code == 1
    assert "(trial)" in armlab("runs").stdout


def test_a_trial_neither_forces_nor_needs_an_amendment(tmp_path, server):
    run_report(tmp_path, server, "try", tasks=1, answer="One.")
    assert run_report(tmp_path, server, tasks=1, answer="Two.")["amendment"] is None
    run_report(tmp_path, server, "try", tasks=1, answer="Three.")
    assert "--amend" in armlab("run", tmp_path / "demo", *model_flags(server)).stderr


def test_a_trial_of_a_contest_promotes_nobody(tmp_path, server, store):
    armlab_json("init", "finder", "--kind", "finder")
    server.script = Say("Nothing found.")
    report = armlab_json("try", "finder", "--plants", 2, *model_flags(server))
    assert len(report["sessions"]) == len(report["run"]["arms"])
    assert "promotion" not in store.runs.notes(report["run"]["id"])


def test_a_program_can_make_a_trial(tmp_path, server):
    report = api.trial(write_set(tmp_path, tasks=5), model="openai/scripted", base_url=server.url)
    assert (len(report.sessions), report.comparisons, report.data["estimate"]["sessions"]) == (2, (), 10)


def test_a_trial_reads_only_the_revision_of_its_task_and_still_prices_them_all(tmp_path, server, store):
    folder = tmp_path / "project"
    folder.mkdir()
    git = ["git", "-C", folder, "-c", "user.name=A", "-c", "user.email=a@example.com"]
    subprocess.run([*git, "init", "-q"], check=True)
    for number in range(3):
        (folder / "a.py").write_text(f"LIMIT = {number}\n")
        subprocess.run([*git, "add", "."], check=True)
        subprocess.run([*git, "commit", "-qm", "Change the limit"], check=True)
    rows = [{"prompt": f"What is limit {n}?", "answer": "1", "rev": f"HEAD~{n}"} for n in range(3)]
    (tmp_path / "tasks.json").write_text(json.dumps(rows))
    report = armlab_json("try", tmp_path / "tasks.json", "--repo", folder, *model_flags(server))
    assert len(store.runs.manifest(report["run"]["id"]).snapshots) == 1
    assert (len(report["sessions"]), report["estimate"]["sessions"]) == (2, 6)


def test_a_trial_of_two_models_names_the_model_that_differs(tmp_path, server):
    flags = ["--models", "openai/small,openai/big", "--base-url", server.url]
    text = armlab("try", write_set(tmp_path), *flags).stdout
    assert "How baseline+big differs, besides using openai/big" in text
