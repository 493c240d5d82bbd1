"""Run a set of each kind with an installed armlab, away from the checkout.

python -m tests.support.installed PATH/TO/bin/armlab
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.lab import model_flags
from tests.support.scripted import Say, ScriptedServer

LAB = """
import asyncio
from pathlib import Path
from armlab.tui.app import Lab

async def main():
    async with Lab(Path("store.sqlite")).run_test() as pilot:
        await pilot.pause()

asyncio.run(main())
"""


def main(program):
    script = [Say(calls=[("ls", {})]), Say("Nothing found.")]
    with tempfile.TemporaryDirectory() as folder, ScriptedServer(script) as server:

        def output(*command):
            env = {"PATH": os.environ["PATH"], "ARMLAB_HOME": str(Path(folder, "home"))}
            return subprocess.check_output(command, cwd=folder, env=env, text=True)

        output(program, "init", "contest", "--kind", "finder")
        for arguments in (
            ["pilot", *model_flags(server)],
            ["armlab-tokens"],
            ["edits", *model_flags(server)],
            ["contest", *model_flags(server)],
        ):
            report = json.loads(output(program, "run", *arguments, "--format", "json"))
            assert report["run"]["status"] == "done"
            assert {session["status"] for session in report["sessions"]} == {"done"}
            assert "broken-environment" not in {check["id"] for check in report["checks"]}
            assert "<html" in output(program, "report", "last", "--format", "html")
            print(f"{report['run']['kind']}: {len(report['sessions'])} sessions done")
        output(str(Path(program).with_name("python")), "-c", LAB)
        print("the lab opens")


if __name__ == "__main__":
    main(sys.argv[1])
