import sys

from armlab.engine.running.runner import execute
from tests.support.lab import create
from tests.support.programs import set_of


async def test_only_sessions_after_an_edit_to_an_arms_code_are_flagged(tmp_path, store):
    command = [sys.executable, "-B", "{set}/bin/agent.py", "{set}/log"]
    arm = {"agent": "command", "command": command, "files": {"guide.py": "guide.py"}, "sources": ["data"]}
    files = {"bin/agent.py": "import helper", "bin/helper.py": "print('Old.')", "data/words": "a"}
    folder = set_of(tmp_path, {"a": arm}, tasks=4, files=files | {"log": "", "guide.py": ""})
    run = await create(store, folder, trust=True)
    edits = iter([("log", "guide.py"), ("data/words",), ("bin/helper.py",), ()])

    def edit(_record):
        for name in next(edits):
            (folder / name).write_text("print('Changed.')")

    await execute(store, run, on_session=edit)
    flag = "The arm's file {} is not as it was when the run began."
    assert [session.flags for session in store.results(run).sessions] == [
        (),
        (),
        (flag.format(folder / "data/words"),),
        (flag.format(folder / "bin/helper.py"),),
    ]
    for name, text in (files | {"log": "", "guide.py": ""}).items():
        (folder / name).write_text(text)
    again = await create(store, folder, trust=True, reuse=run)
    assert [session.status for session in store.results(again).sessions] == [*["done"] * 2, *["pending"] * 2]
