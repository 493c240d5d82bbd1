"""Each guard is tried on files and servers that the test makes, and again with the sandbox off."""

import os
import socket
import subprocess
import sys
import venv
from dataclasses import replace
from pathlib import Path

import psutil
import pytest

from armlab.engine.core import events as ev
from armlab.engine.core.errors import InputError
from armlab.engine.system.paths import cache_dir
from armlab.engine.workspace.copies import filled_folder, scratch_folder
from armlab.engine.workspace.place import Place
from armlab.engine.workspace.sandbox import Sandbox
from tests.support.lab import ARMLAB
from tests.support.programs import events_of, needs_sandbox, results_of, set_of, toy
from tests.support.scripted import Say

REQUIRED = 'sandbox = "required"'


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    needs_sandbox()
    home = tmp_path_factory.mktemp("user")
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("PATH", "/usr/bin:/bin")
    return home


def write(file, text):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
    if text.startswith("#!"):
        file.chmod(0o755)
    return file


def shell(script, **keys):
    return {"agent": "command", "command": ["sh", "-c", script], **keys}


async def answer_of(store, folder):
    [session] = (await results_of(store, folder)).sessions
    assert session.status == "done", events_of(store, session, ev.Note)
    return session.answer


@pytest.mark.parametrize("sandbox", ["required", "off"])
async def test_what_holds_answers_cannot_be_read(sandbox, store, home, tmp_path):
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    with scratch_folder() as other:
        files = [
            *(tmp_path / "demo" / name for name in ("tasks.md", "set.toml", "corpus/src/retry.py")),
            *(store.path, Path(f"{store.path}-wal"), tmp_path / ".git" / "HEAD"),
            *(write(folder / "x", "x") for folder in (home, cache_dir() / "corpora", other / "corpus")),
            Path(f"/proc/{os.getpid()}/cmdline"),
        ]
        script = "".join(f"head -c1 {file} >/dev/null 2>&1 && echo {file};" for file in files)
        folder = set_of(tmp_path, {"a": shell(f"{script} echo end")}, top=f'sandbox = "{sandbox}"')
        read = (await answer_of(store, folder)).split()[:-1]
    assert read == ([] if sandbox == "required" else list(map(str, files)))


def test_folders_outside_the_home_and_tmp_are_hidden_too():
    view = Sandbox.hiding([Path("/srv/set"), Path("/opt/repo")], [Path("/data/runs/store.sqlite")]).view
    paths = ("/srv/set/tasks.md", "/opt/repo/.git", "/data/runs/store.sqlite-wal", "/run/x", "/opt/tool")
    assert [view.access(Path(path)) for path in paths] == [*["hidden"] * 4, "read"]


async def test_only_the_copy_can_be_written(store, home, tmp_path):
    tool = write(home / "tool" / "data", "kept").parent
    targets = f"src/retry.py new ~/x $TMPDIR/x /tmp/x ../given/x ../x {tool}/data {home}/x {{set}}/x"
    script = f"for file in {targets}; do (echo changed >$file) 2>/dev/null && echo ok || echo no; done"
    script += "; mv ../corpus ../tmp/moved 2>/dev/null; test -d ../corpus && echo there"
    folder = set_of(tmp_path, {"a": shell(script, sources=[str(tool)])}, top=REQUIRED)
    assert (await answer_of(store, folder)).split() == [*["ok"] * 5, *["no"] * 5, "there"]
    assert (tool / "data").read_text() == "kept" and "MAX" in (folder / "corpus/src/retry.py").read_text()


async def test_each_session_starts_from_an_unchanged_copy(store, tmp_path):
    arm = shell("ls src; cat src/retry.py; rm -r src; mkdir src; touch src/left")
    results = await results_of(store, set_of(tmp_path, {"a": arm, "b": arm}, tasks=2, top=REQUIRED))
    assert {each.answer for each in results.sessions} == {"retry.py\nMAX_ATTEMPTS = 3\nBACKOFF = 2.0"}


async def test_a_prompt_that_is_a_path_does_not_open_it(store, home, tmp_path):
    private = write(home / "private", "secret")
    arm = {"agent": "command", "command": ["sh", "-c", 'cat "$0" || echo unread', "{prompt}"]}
    folder = set_of(tmp_path, {"a": arm}, top=REQUIRED)
    (folder / "set.toml").write_text((folder / "set.toml").read_text().replace('system = "Cite."', ""))
    (folder / "tasks.md").write_text(f"### 1.1 A\n\n**Prompt**: {private}\n\n**Canonical answer**: x\n")
    assert await answer_of(store, folder) == "unread"


async def test_a_folder_of_the_copy_does_not_open_the_original(store, tmp_path):
    arm = {"agent": "command", "command": ["sh", "-c", "ls -A {set}/corpus; echo end", "corpus/src"]}
    assert await answer_of(store, set_of(tmp_path, {"a": arm}, top=REQUIRED)) == "end"


async def test_a_script_of_the_set_runs_with_its_code_and_sees_nothing_else_there(store, home, tmp_path):
    venv.create(home / "env", symlinks=True)
    [packages] = (home / "env").glob("lib/*/site-packages")
    write(packages / "installed.py", "")
    files = {
        "agent.py": "import os, installed, helper, parts.one  # corpus, reports\n"
        "print(*sorted(os.listdir(os.path.dirname(__file__))))",
        "helper.py": "",
        "parts/one.py": "",
        "reports/last.md": "The answer.",
        "words.txt": "",
    }
    arm = {"agent": "command", "command": ["~/env/bin/python", "agent.py"], "sources": ["words.txt"]}
    folder = set_of(tmp_path, {"a": arm}, files=files, top=REQUIRED)
    assert await answer_of(store, folder) == "agent.py helper.py parts words.txt"


async def test_an_interpreter_named_by_way_of_a_hidden_folder_runs(store, home, tmp_path):
    venv.create(home / "env", symlinks=True)
    private = write(home / "project" / "private", "secret")
    script = f"#!{home}/project/../env/bin/python\nimport os\nprint(os.listdir('{private.parent}'))"
    arm = {"agent": "command", "command": [str(write(home / "env/bin/tool", script))]}
    assert await answer_of(store, set_of(tmp_path, {"a": arm}, top=REQUIRED)) == "[]"


async def test_programs_installed_below_the_home_run_and_its_data_stays_hidden(
    store, home, tmp_path, monkeypatch
):
    write(home / ".pyenv/shims/snake", f"#!/bin/sh\nexec {home}/.pyenv/versions/3/bin/snake")
    write(home / ".pyenv/versions/3/bin/snake", "#!/bin/sh\necho pyenv")
    node = home / ".nvm/versions/node/v22"
    write(node / "lib/node_modules/tool/cli.js", f"#!/bin/sh\ncat {node}/lib/node_modules/other/word")
    write(node / "lib/node_modules/other/word", "nvm\n")
    (node / "bin").mkdir()
    (node / "bin/tool").symlink_to("../lib/node_modules/tool/cli.js")
    tools = home / ".local/share/uv/tools/helper"
    venv.create(tools, symlinks=True)
    write(tools / "bin/helper", f"#!{tools}/bin/python\nprint('uv')")
    (home / ".local/bin").mkdir()
    (home / ".local/bin/helper").symlink_to(tools / "bin/helper")
    write(home / ".cargo/bin/crab", "#!/bin/sh\necho cargo")
    private = [write(home / name, "secret") for name in (".local/share/keys", ".cargo/credentials.toml")]
    folders = (home / ".pyenv/shims", node / "bin", home / ".local/bin", home / ".cargo/bin", home)
    monkeypatch.setenv("PATH", os.pathsep.join([*map(str, folders), os.environ["PATH"]]))
    arm = shell(f"snake; tool; helper; crab; cat {private[0]} {private[1]}; true")
    answer = await answer_of(store, set_of(tmp_path, {"a": arm}, top=REQUIRED))
    assert answer.split() == ["pyenv", "nvm", "uv", "cargo"]


async def test_a_program_of_the_original_on_the_path_does_not_open_it(store, tmp_path, monkeypatch):
    files = {"corpus/bin/run": "#!/bin/sh", "corpus/lib/fix.rb": "", "corpus/.venv/pyvenv.cfg": ""}
    files["corpus/.venv/bin/lint"] = "#!/bin/sh\necho linted"
    folder = set_of(tmp_path, {"a": shell("lint; ls -A {set}/corpus")}, files=files, top=REQUIRED)
    monkeypatch.setenv("PATH", f"{folder}/corpus/bin:{folder}/corpus/.venv/bin:{os.environ['PATH']}")
    assert (await answer_of(store, folder)).split() == ["linted", ".venv"]


async def test_setup_and_a_server_are_confined_and_share_what_was_built(store, server, tmp_path):
    tasks = tmp_path / "demo" / "tasks.md"
    look = f"(test -e {tasks} && echo WHO saw it || echo WHO was blind) >> seen.txt"
    started = f'{look.replace("WHO", "server")}; exec "$@"'
    mcp = {"command": "sh", "args": ["-c", started, "sh", sys.executable, *toy()["args"]]}
    arm = {"setup": ["sh", "-c", look.replace("WHO", "setup")], "mcp": {"toy": mcp}}
    server.script = [
        Say(calls=[("search", {"query": "blind"}), ("read", {"path": "seen.txt"})]),
        Say("Done."),
    ]
    await results_of(store, set_of(tmp_path, {"a": arm}, top=REQUIRED), server)
    searched, read = server.requests[-1].tool_results
    assert "setup was blind" in searched and "server was blind" in searched and "setup was blind" in read


async def test_a_pipelines_command_is_confined(store, tmp_path):
    script = "test -e {set}/queries.json && echo docs/retry.md || grep -rl MAX src"
    queries = '[{"id": "1", "query": "MAX", "files": ["src/retry.py"]}]'
    arm = {"pipeline": "command", "command": ["sh", "-c", script]}
    folder = set_of(
        tmp_path, {"a": arm}, files={"queries.json": queries}, top=f'kind = "retrieval"\n{REQUIRED}'
    )
    written = (folder / "set.toml").read_text()
    (folder / "set.toml").write_text(
        written.replace('tasks = "tasks.md"\nsystem = "Cite."', 'tasks = "queries.json"')
    )
    [session] = [each for each in (await results_of(store, folder)).sessions if each.arm == "a"]
    assert events_of(store, session, ev.ToolReturned)[0].text.strip() == "src/retry.py"


@pytest.mark.parametrize("network", [True, False])
async def test_with_no_network_a_server_on_loopback_is_out_of_reach(network, tmp_path):
    sandbox = replace(Sandbox.hiding([tmp_path], []).showing([sys.executable], tmp_path), network=network)
    with socket.create_server(("127.0.0.1", 0)) as listening:
        code = f"import socket; print(socket.socket().connect_ex({listening.getsockname()}) == 0)"
        async with filled_folder(
            lambda root: [(root / p).mkdir() for p in ("corpus", "home", "tmp")]
        ) as root:
            place = Place(root, tmp_path, sandbox=sandbox)
            done = await place.run([sys.executable, "-S", "-c", code], place.env)
    assert done.stdout.decode().strip() == str(network), done.stderr


@pytest.mark.parametrize(("sandbox", "ran"), [("required", 0), ("off", 5)])
async def test_a_blocked_program_runs_by_no_path_link_or_copy(
    sandbox, ran, store, home, tmp_path, monkeypatch
):
    real = write(home / "kit/libexec/finder-1.2", "#!/bin/sh\necho ran")
    write(home / "kit/lib/vendor/finder", "#!/bin/sh\necho ran")
    (home / "kit/bin").mkdir()
    (home / "kit/bin/finder").symlink_to(real)
    monkeypatch.setenv("PATH", f"{home}/kit/bin:{os.environ['PATH']}")
    script = f"finder; {home}/kit/bin/finder; sh {real}; cp {real} own; ./own; {home}/kit/lib/vendor/finder"
    arm = shell(f"{script}; PATH={home}/kit/bin finder; echo end", block=["finder"])
    answer = await answer_of(store, set_of(tmp_path, {"a": arm}, top=f'sandbox = "{sandbox}"'))
    assert answer.split() == [*["ran"] * ran, "end"]


@pytest.mark.parametrize("overlays", [True, False])
async def test_a_copy_is_an_overlay_where_that_works(overlays, store, home, tmp_path, monkeypatch):
    if not overlays:
        write(home / "bin" / "mount", "#!/bin/sh\nexit 32")
        monkeypatch.setenv("PATH", f"{home}/bin:{os.environ['PATH']}")
    arm = {"agent": "command", "command": ["./run.sh"]}
    files = {"corpus/run.sh": "#!/bin/sh\nstat --file-system --format=%T ."}
    folder = set_of(tmp_path, {"a": arm}, files=files, top=REQUIRED)
    assert (await answer_of(store, folder) == "overlayfs") == overlays


@pytest.mark.parametrize("user", ["0", "1000"])
def test_it_holds_for_root_and_for_an_ordinary_user(user, store, tmp_path):
    script = "echo changed > src/retry.py; cat src/retry.py {set}/tasks.md"
    script += "; stat -fc %T .; grep CapEff /proc/self/status"
    folder = set_of(tmp_path, {"a": shell(script)}, top=REQUIRED)
    as_user = ["unshare", f"--map-user={user}", f"--map-group={user}"]
    subprocess.run([*as_user, *ARMLAB, "run", folder, "--trust", "--store", store.path], check=True)
    [session] = store.results(store.runs.find("last")).sessions
    assert session.answer.split() == ["changed", "overlayfs", "CapEff:", "0" * 16]


async def test_a_deadline_ends_every_process_and_removes_the_copy(store, tmp_path):
    before = psutil.Process().children(recursive=True)
    arm = shell(f"pwd; setsid sh -c 'sleep 60; :' {tmp_path.name} & sleep 60")
    [session] = (await results_of(store, set_of(tmp_path, {"a": arm}, top=REQUIRED), deadline=1)).sessions
    assert session.status == "timeout"
    assert not Path(events_of(store, session, ev.Text)[0].text.strip()).parent.exists()
    assert psutil.Process().children(recursive=True) == before
    assert not [
        each for each in psutil.process_iter(["cmdline"]) if tmp_path.name in (each.info["cmdline"] or ())
    ]


async def test_a_program_that_misses_a_hidden_file_is_told_of_sources(store, tmp_path):
    files = {"build.sh": '#!/bin/sh\ncat "${0%/*}/words.txt"', "words.txt": ""}
    folder = set_of(tmp_path, {"a": shell("true", setup=["./build.sh"])}, files=files, top=REQUIRED)
    with pytest.raises(InputError, match=r"words\.txt: No such file.*`sources`"):
        await results_of(store, folder)
