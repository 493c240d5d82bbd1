import itertools
import json
import subprocess
import sys
import threading

import psutil
import pytest

from armlab.engine.store.store import Store
from tests.support.cluster import DaskCluster
from tests.support.edits import FIXING, UNITTEST, shell_arm, swe_bench_row, write_edit_set, write_files
from tests.support.lab import (
    ARMLAB,
    ARMS,
    READ_THEN_ANSWER,
    armlab,
    armlab_json,
    model_flags,
    wait_for,
    write_set,
)
from tests.support.programs import arms_toml, needs_sandbox, set_of, toy
from tests.support.scripted import Say

KEY = "sk-only-the-workers-have-0123456789"
WORKERS = {"env": {"THEIR_API_KEY": KEY}}
_numbers = itertools.count()


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with DaskCluster(tmp_path_factory.mktemp("dask")) as cluster:
        yield cluster


@pytest.fixture
def cluster(shared):
    """Two workers, whatever the test before did."""
    while len(shared.workers) > 2:
        shared.kill(list(shared.workers)[-1])
    shared.add_workers(*(f"w{next(_numbers)}" for _ in range(2 - len(shared.workers))), **WORKERS)
    return shared


def grades(report):
    return {(s["task"], s["arm"], s["repetition"]): (s["status"], s["grade"]) for s in report["sessions"]}


def named_set(tmp_path, tasks=6, **keys):
    folder = write_set(tmp_path, corpus={"src/retry.py": "def a(): ...\ndef b(): ...\n"}, **keys)
    text = "".join(
        f"### {n} T\n**Prompt**: Who is {n}?\n**Names**: `src/retry.py::{'ab'[n % 2]}`\n\n"
        for n in range(tasks)
    )
    (folder / "tasks.md").write_text(text)
    return folder


NAMING = [READ_THEN_ANSWER[0], Say("```answer\na\n```")]


def start(*arguments):
    return subprocess.Popen(
        [*ARMLAB, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )


def test_a_qa_set_gets_the_grades_of_a_local_run_though_a_worker_is_killed(tmp_path, cluster, server):
    folder, victim = named_set(tmp_path), next(iter(cluster.workers))
    server.script = NAMING
    local = armlab_json("run", folder, *model_flags(server), "--store", "local.sqlite")
    gate, before = threading.Event(), server.count
    server.script = [NAMING[0], Say(NAMING[1].text, gate=gate)]
    runner = start("run", folder, *model_flags(server), "--cluster", cluster.address)
    wait_for(lambda: server.count == before + 4)  # Each worker is in its first session's second turn.
    cluster.kill(victim)
    gate.set()
    assert runner.wait(60) == 0
    report = armlab_json("report", "last")
    assert grades(report) == grades(local)
    assert {each["worker"] for each in report["sessions"]} == set(cluster.workers)
    with Store() as store:
        attempts = store.sessions.of_run(report["run"]["id"], every_attempt=True)
    (lost,) = [each for each in attempts if each.status == "interrupted"]
    assert (lost.worker, lost.reason) == (victim, f"The worker {victim} was lost.")
    assert [label for label in report["labels"] if "1 session ran again" in label]


def test_an_edit_set_gets_the_grades_of_a_local_run_though_a_worker_is_killed(tmp_path, cluster):
    arms = {"idle": shell_arm("sleep 0.3; echo Done."), "fixing": shell_arm(f"{FIXING}; echo Done.")}
    folder = write_edit_set(tmp_path, arms, rows=[swe_bench_row(f"calc-{n}") for n in range(3)])
    local = armlab_json("run", folder, "--trust", "--store", "local.sqlite")
    victim = next(iter(cluster.workers))
    with Store() as store:
        runner = start("run", folder, "--trust", "--cluster", cluster.address)
        wait_for(lambda: store.connection.value("select 1 from sessions where worker = ?", (victim,)))
    cluster.kill(victim)
    assert runner.wait(120) == 0
    report = armlab_json("report", "last")
    assert grades(report) == grades(local)
    assert {(each["arm"], each["grade"]) for each in report["sessions"]} == {
        ("idle", "wrong"),
        ("fixing", "correct"),
    }


def test_a_tasks_arms_share_a_worker_and_setup_runs_once_on_each(tmp_path, cluster):
    log = tmp_path / "setups"
    arm = shell_arm("sleep 0.1; cat built; echo $WORKER", env=["WORKER"])
    setup = ["sh", "-c", f"echo $WORKER >> {log}; echo Built > built"]
    arms = {"plain": arm | {"command": ["sh", "-c", "echo $WORKER"]}, "set-up": arm | {"setup": setup}}
    folder = write_set(tmp_path, tasks=4, arms=arms_toml(arms))
    report = armlab_json("run", folder, "--trust", "--reps", 2, "--cluster", cluster.address)
    assert sorted(log.read_text().split()) == sorted(cluster.workers)
    assert all(each["answer"].split()[-1] == each["worker"] for each in report["sessions"])
    assert len({(each["task"], each["repetition"], each["worker"]) for each in report["sessions"]}) == 4 * 2
    assert {each["worker"] for each in report["sessions"]} == set(cluster.workers)


def test_keys_are_the_workers_own_and_no_expectation_travels(tmp_path, cluster, server, monkeypatch):
    from armlab.engine.running.cluster.worker import Worker

    sent, ask, call = [], Worker._ask, Worker.call
    monkeypatch.setattr(Worker, "_ask", lambda self, *given: sent.append(given) or ask(self, *given))
    monkeypatch.setattr(
        Worker, "call", lambda self, *given, **more: sent.append(given) or call(self, *given, **more)
    )
    server.script = Say(f"The key is {KEY}, it seems.", chunks=9, rate=60)
    top = f'model = "mine/x"\n[providers.mine]\nbase_url = "{server.url}"\nkey_env = "THEIR_API_KEY"'
    command = (
        "run",
        write_set(tmp_path, top=top, corpus={"new.py": "new"}),
        "--trust",
        "--cluster",
        cluster.address,
    )
    report = armlab_json(*command)
    assert {seen.headers["authorization"] for seen in server.requests} == {f"Bearer {KEY}"}
    assert KEY not in json.dumps(report) and KEY not in armlab("show", "last", "1.1").stdout
    assert "client 1 make" in repr(sent) and "Canonically" not in repr(sent)
    assert "add_files" in repr(sent)
    sent.clear()
    armlab_json(*command)
    assert "add_files" not in repr(sent)


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"top": 'model = "anthropic/claude-x"', "arms": ARMS}, "ANTHROPIC_API_KEY"),
        ({"arms": arms_toml({"a": shell_arm("") | {"command": ["only-here"]}})}, "'only-here'"),
    ],
)
def test_what_a_worker_lacks_is_found_before_the_run(tmp_path, cluster, store, monkeypatch, keys, said):
    (tmp_path / "only-here").symlink_to(sys.executable)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-the-runner-has-this-0123456789")
    result = armlab("run", write_set(tmp_path, **keys), "--trust", "--cluster", cluster.address)
    assert result.exit_code in (2, 3) and store.runs.count() == 0
    assert "Worker w" in result.stderr and said in result.stderr


def test_another_armlab_on_a_worker_is_refused(tmp_path, cluster, server, store):
    (tmp_path / "site/armlab-0.0.1.dist-info").mkdir(parents=True)
    (tmp_path / "site/armlab-0.0.1.dist-info/METADATA").write_text("Name: armlab\nVersion: 0.0.1\n")
    cluster.add_workers("old", env={"PYTHONPATH": str(tmp_path / "site")})
    result = armlab("run", write_set(tmp_path), *model_flags(server), "--cluster", cluster.address)
    assert "Worker old: Its armlab (0.0.1) is not the same" in result.stderr
    assert (store.runs.count(), server.count) == (0, 0)


def hanging(tmp_path, cluster):
    """A run whose two sessions each have a child that would never end, unless `go` exists."""
    script = f"[ -e {tmp_path}/go ] && echo Done. && exit; sleep 600 & echo $! >> {tmp_path}/pids; wait"
    folder, pids = write_set(tmp_path, arms=arms_toml({"a": shell_arm(script)})), tmp_path / "pids"
    runner = start("run", folder, "--trust", "--cluster", cluster.address)
    wait_for(lambda: pids.exists() and len(pids.read_text().split()) == 2)
    return runner, [psutil.Process(int(pid)) for pid in pids.read_text().split()]


def test_cancelling_really_stops_a_session(tmp_path, cluster, store):
    runner, children = hanging(tmp_path, cluster)
    run = store.runs.find("last")
    store.sessions.cancel(wait_for(lambda: store.sessions.with_status(run, "running"))[0].id)
    wait_for(lambda: store.sessions.with_status(run, "cancelled"))
    assert sum(child.is_running() for child in children) == 1
    armlab("cancel", "last")
    runner.wait(60)
    assert not any(child.is_running() for child in children)


def test_when_the_runner_dies_its_sessions_end_and_the_run_resumes(tmp_path, cluster):
    runner, children = hanging(tmp_path, cluster)
    runner.kill()
    runner.wait()
    wait_for(lambda: not any(child.is_running() for child in children))
    (tmp_path / "go").touch()
    report = armlab_json("resume", "last")
    assert [(each["status"], each["worker"] in cluster.workers) for each in report["sessions"]] == [
        ("done", True)
    ] * 2


def test_the_plan_names_the_cluster_and_nothing_else_imports_dask(tmp_path, server):
    folder = write_set(tmp_path)
    plan = armlab_json("run", folder, *model_flags(server), "--cluster", "127.0.0.1:1", "--dry-run")
    assert "127.0.0.1:1" in plan["hosts"] and "the corpus goes to its workers" in " ".join(plan["notices"])
    assert "not the address" in armlab("run", folder, "--cluster", "inproc://", "--dry-run").stderr
    command = [sys.executable, "-X", "importtime", "-m", "armlab", "run", folder, *model_flags(server)]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert " distributed" not in imported and " dask" not in imported


def test_an_mcp_server_the_judge_and_an_early_stop_work_as_they_do_here(tmp_path, cluster, server):
    def script(seen):
        if seen.body["model"] == "judge":
            return Say(
                json.dumps({"reason": "So.", "grade": "correct" if "Right" in seen.prompt else "wrong"})
            )
        if "search" not in seen.tools:
            return Say(f"Unsure: {seen.prompt}")
        return (
            Say(f"Right: {seen.prompt}") if seen.tool_results else Say(calls=[("search", {"query": "MAX"})])
        )

    server.script = script
    arms = arms_toml({"plain": {}, "served": {"mcp": {"toy": toy(shared=True)}}})
    flags = ("--judge", "openai/judge", "--stop-early", "--trust", "--cluster", cluster.address)
    report = armlab_json("run", write_set(tmp_path, tasks=20, arms=arms), *model_flags(server), *flags)
    assert (report["run"]["stopped_early"], report["comparisons"][0]["verdict"]) == (True, "better")
    assert sum(each["status"] == "done" for each in report["sessions"]) == 24


def test_a_workers_sandbox_hides_the_runners_store_and_cache(tmp_path, cluster, monkeypatch):
    needs_sandbox()
    disk = tmp_path / "shared"
    write_files(disk, {"notes": "", "runs/backup": "", "home/cache/environments/fixed.py": ""})
    monkeypatch.setenv("ARMLAB_HOME", str(disk / "home"))
    arms = {"prying": {"agent": "command", "command": ["find", str(disk), "-type", "f"]}}
    flags = ("--trust", "--cluster", cluster.address, "--store", disk / "runs/store.sqlite")
    (session,) = armlab_json("run", write_edit_set(tmp_path, arms), *flags)["sessions"]
    assert session["answer"].split() == [str(disk / "notes")]


def test_the_judge_and_a_regrade_get_their_keys_on_this_machine(tmp_path, cluster, server, monkeypatch):
    monkeypatch.setenv("THEIR_API_KEY", KEY)
    server.script = Say(json.dumps({"reason": "So.", "grade": "correct"}))
    top = f'judge = "mine/x"\n[providers.mine]\nbase_url = "{server.url}"\nheaders = {{ X-Team = "{KEY}" }}'
    folder = write_set(tmp_path / "qa", tasks=1, top=top, arms=arms_toml({"a": shell_arm("echo Three.")}))
    armlab_json("run", folder, "--trust", "--cluster", cluster.address)
    assert {seen.headers["x-team"] for seen in server.requests} == {KEY}

    command = ["sh", "-c", f'[ ${{#TOKEN}} = {len(KEY)} ] && exec "$@"', "sh", *UNITTEST]
    folder = write_edit_set(
        tmp_path, {"a": shell_arm(FIXING)}, command=command, table=f'env = ["TOKEN={KEY}"]'
    )
    armlab_json("run", folder, "--trust", "--cluster", cluster.address)
    assert "Graded 1 patch; 0 rulings changed." in armlab("regrade", "last").stderr


def test_a_worker_with_other_code_beside_a_script_is_refused(tmp_path, cluster, store, monkeypatch):
    arms = {"a": {"agent": "command", "command": [sys.executable, "{set}/agent.py"]}}
    folder = set_of(tmp_path, arms, files={"agent.py": "import helper", "helper.py": "print('Old.')"})
    # The workers share this disk, so the runner is made to have seen another file.
    monkeypatch.setattr("armlab.engine.planning.create.source_hashes", lambda *_: {"helper.py": "0" * 64})
    result = armlab("run", folder, "--trust", "--cluster", cluster.address)
    assert f"It has another {folder / 'helper.py'}." in result.stderr and store.runs.count() == 0


def test_pruning_a_worker_stops_the_run_and_a_resume_sends_the_corpus_again(tmp_path, cluster):
    caches = [cluster.folder / name / "cache/cluster" for name in cluster.workers]
    script = (
        f"[ -e {tmp_path}/pruned ] || rm -r {' '.join(map(str, caches))}; touch {tmp_path}/pruned; echo Done."
    )
    folder = set_of(tmp_path, {"a": shell_arm(script)}, files={"1.txt": "1", "2.txt": "2"})
    tasks = (
        f"### {n} T\n**Prompt**: {n}?\n**Canonical answer**: A.\n**Inputs**: `{n}.txt`\n" for n in (1, 2)
    )
    (folder / "tasks.md").write_text("".join(tasks))
    stopped = armlab("run", folder, "--trust", "--parallel", 1, "--cluster", cluster.address)
    assert stopped.exit_code == 3 and "--store" not in stopped.output
    assert "Its cache was emptied" in " ".join(stopped.output.split())
    assert [each["status"] for each in armlab_json("resume", "last")["sessions"]] == ["done"] * 2
