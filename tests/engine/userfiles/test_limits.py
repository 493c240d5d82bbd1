"""Oversized and over-nested files are refused, and awkward ones read, in bounded memory and time."""

import subprocess
import sys

import pytest

from armlab.engine.core.limits import USER_FILE_BYTES

# The child sets its own caps. The one on time counts CPU seconds, so a busy machine cannot trip it.
CHILD = """
import resource, sys
if sys.platform == "linux":
    resource.setrlimit(resource.RLIMIT_AS, (768 << 20, 768 << 20))
resource.setrlimit(resource.RLIMIT_CPU, (15, 15))
from armlab.engine.sets.loading import load_set
from armlab.engine.core.errors import InputError
try:
    print("tasks:", len(load_set(sys.argv[1]).tasks))
except InputError as error:
    print(error)
"""
TASK = "### 1.1 T\n**Prompt**: "


def load(name):
    done = subprocess.run([sys.executable, "-c", CHILD, name], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-2000:]
    return done.stdout


CASES = {
    "deep json": ("t.json", lambda: "[" * 1_000_000, "limit of 64"),
    "json just too deep": ("t.json", lambda: "[" * 65 + "]" * 65, "limit of 64"),
    "many json values": ("t.json", lambda: "[" + "[]," * 5_000_000 + "[]]", "limit of 2,000,000 values"),
    "many json rows": ("t.json", lambda: "[" + '"a",' * 150_000 + '"a"]', "limit of 100,000 rows"),
    "long number": ("t.json", lambda: "[" + "1" * 1_000_000 + "]", "too long"),
    "many lines": ("t.md", lambda: "\n" * 30_000_000, "limit of 2,000,000 lines"),
    "many headings": ("t.md", lambda: "# a\n" * 1_000_000, "limit of 100,000 tasks"),
    "many rows": ("t.csv", lambda: "prompt\n" + "a\n" * 1_000_000, "limit of 100,000 rows"),
    "many cells": ("t.csv", lambda: "prompt,answer\n" + "," * 30_000_000, "cells"),
    "deep toml": ("s.toml", lambda: "a = " + "[" * 500_000, "limit of 64"),
    "dotted toml": ("s.toml", lambda: "a." * 400_000 + "a = 1", "limit of 64"),
    "large toml": ("s.toml", lambda: "a = 1\n" * 200_000, "limit of 1 MiB"),
    "nested repeats": ("t.md", lambda: TASK + "a\n**Fact checks**: `((a{999}){999}){999}`", "repeats"),
    "deep verify": ("t.md", lambda: TASK + 'a\n**Verify**: `ls {"a": ' + "[" * 3000 + "`", "not valid JSON"),
    "open brackets": ("t.md", lambda: TASK + "a\n" + "**a** (((\n" * 20_000, "tasks: 1"),
    "backticks": ("t.md", lambda: TASK + '"' + "` `` " * 100_000 + '"', "tasks: 1"),
    "spaces": ("t.md", lambda: TASK + "a" + " " * 2_000_000 + "b\n#" + " " * 500_000 + "c", "tasks: 1"),
}


@pytest.mark.parametrize("case", CASES)
def test_the_answer_comes_within_the_caps(case, tmp_path):
    name, make, said = CASES[case]
    (tmp_path / name).write_text(make())
    assert said in load(name)
    (tmp_path / name).unlink()


def test_a_file_past_the_size_limit_is_not_read_whole(tmp_path):
    with (tmp_path / "t.md").open("wb") as file:
        file.truncate(32 * USER_FILE_BYTES)
    assert "limit of 64 MiB" in load("t.md")
