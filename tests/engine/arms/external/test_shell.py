from pathlib import Path

import pytest

from armlab.engine.arms.external.forbid import Watch, forbidden_commands
from armlab.engine.arms.external.shown_lines import Seen
from armlab.engine.core.arms import resolve_arm
from armlab.engine.core.session import Session
from armlab.engine.core.snapshot import Snapshot
from armlab.engine.core.spec import ArmSpec, McpSpec, SetSpec
from armlab.engine.workspace.place import Place

USES = [
    "seek x",
    "cd src && /usr/bin/seek x | head",
    "ls\nseek",
    "A=1 timeout 5 env B=2 seek",
    "/bin/bash -lc 'ls; seek \"a b\"'",
    'echo "$(seek x)"',
    "echo `seek`",
    "if seek; then ls; fi",
    "find . -name x -exec seek {} +",
    "npx -y @scope/seek@1.2",
    "uv run python -m seek",
    "git --no-pager log -3",
    "seek 'unclosed",
    "cat /sets/demo/tasks.md",
]
MENTIONS = [
    "grep seek README.md",
    "echo 'seek; seek'",
    "cat seek",
    "seeker",
    "command -v seek",
    "git status",
    "",
]


@pytest.mark.parametrize("script", USES + MENTIONS)
def test_using_a_forbidden_command_is_flagged_once_and_mentioning_it_is_not(script):
    flags = []
    session = Session(prompt="", snapshot=Snapshot.of({}), emit=flags.append)
    watch = Watch({"seek": "no", "git log": "no"}, session, Place(Path("/copy"), Path("/sets/demo")))
    watch.see(script)
    watch.see(script)
    assert len(flags) == (script in USES)


def test_another_arms_server_is_forbidden_without_saying_so():
    servers = {"a": McpSpec(command="npx", args=("-y", "finder@2")), "b": McpSpec(command="./bin/mine")}
    spec = SetSpec(arms={"baseline": ArmSpec(agent="pi"), "candidate": ArmSpec(agent="pi", mcp=servers)})
    assert list(forbidden_commands(resolve_arm("baseline", spec))) == ["finder", "mine"]
    assert not forbidden_commands(resolve_arm("candidate", spec))


@pytest.mark.parametrize(
    ("script", "opened"),
    [
        ("cat a.py", ["a.py:1-50"]),
        ("bash -c \"nl -ba /copy/a.py | sed -n '5,9p;40,99p'\"", ["a.py:5-9", "a.py:40-50"]),
        ("head -n 3 ./a.py; wc a.py", ["a.py:1-3"]),
        ("sed -i s/a/b/ a.py; cat > a.py; cat b.py", []),
    ],
)
def test_lines_viewed_through_a_shell_count_as_opened(script, opened):
    seen = Seen(Snapshot.of({"a.py": b"x\n" * 50}), Path("/copy"))
    assert [str(span) for span in seen.opened("bash", {"command": script}, "")] == opened


@pytest.mark.parametrize(
    ("path", "line"),
    [("docs", "a-01-b.md:7: x"), ("docs", "docs/a-01-b.md-7-x"), ("/copy/docs/a-01-b.md", "7:x-2-")],
)
def test_lines_that_an_agents_grep_showed_are_found_however_it_writes_the_path(path, line):
    seen = Seen(Snapshot.of({"docs/a-01-b.md": b""}), Path("/copy"))
    assert [str(span) for span in seen.shown("grep", {"path": path}, line)] == ["docs/a-01-b.md:7"]
