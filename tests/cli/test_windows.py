import subprocess
import sys

import pytest


def on_windows(code, *arguments):
    pretend = "import runpy, sys; sys.platform = 'win32'; sys.modules['fcntl'] = None; "
    return subprocess.run([sys.executable, "-c", pretend + code, *arguments], capture_output=True, text=True)


@pytest.mark.parametrize(
    "start", ["from armlab.cli.main import main; main()", "runpy.run_module('armlab', run_name='__main__')"]
)
def test_on_windows_the_command_says_in_one_line_to_use_wsl(start):
    done = on_windows(start, "runs")
    (line,) = done.stderr.splitlines()
    assert "WSL" in line
    assert (done.returncode, done.stdout) == (2, "")


def test_on_windows_the_api_names_wsl_and_not_a_missing_module():
    assert "WSL" in on_windows("import armlab; armlab.run").stderr.splitlines()[-1]
