"""Small git repositories for mining."""

import os
import subprocess
import textwrap

import armlab
from armlab.engine.mining.review import list_tasks

_IDENTITY = ("-c", "user.name=Tester", "-c", "user.email=tester@example.com", "-c", "commit.gpgsign=false")


class Repo:
    def __init__(self, folder):
        self.folder, self._time = folder, 1_600_000_000
        self.set = folder.with_name("mined")
        folder.mkdir()
        self.git("init", "--quiet", "--initial-branch=main")

    def git(self, *arguments):
        self._time += 60
        env = os.environ | dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), f"{self._time} +0000")
        command = ["git", *_IDENTITY, *arguments]
        return subprocess.run(
            command, cwd=self.folder, env=env, check=True, capture_output=True, text=True
        ).stdout.strip()

    def write(self, files):
        for path, text in files.items():
            (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / path).write_text(textwrap.dedent(text))

    def commit(self, message, files):
        self.write(files)
        self.git("add", "--all")
        self.git("commit", "--quiet", "--message", message)
        return self.git("rev-parse", "HEAD")

    def fix(self, message, path, old, new):
        """A commit that edits one file, and a test with it."""
        text = (self.folder / path).read_text()
        assert old in text
        return self.commit(
            message, {path: text.replace(old, new, 1), "tests/test_all.py": f"# {self._time}\n"}
        )

    def mine(self, **options):
        return armlab.mine(self.set, repo=self.folder, **options)

    def tasks(self, family=""):
        return [task for task in list_tasks(self.set / "tasks.md") if task.mined_from.startswith(family)]

    def answers(self, family):
        """The names of each task of a family, by its function or commit."""
        return {task.mined_from.split()[1].split("::")[-1]: set(task.names) for task in self.tasks(family)}

    def contents(self):
        files = (path for path in self.folder.rglob("*") if path.is_file())
        return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}


def shop(folder, fixes=3):
    """Each of its functions `step_a`, `step_b` and so on was mended once."""
    repo, letters = Repo(folder), "abcdefghijklmnopqrstuvwxyz"[:fixes]
    steps = "".join(f"def step_{letter}():\n    return '{letter}'\n\n\n" for letter in letters)
    repo.commit("Start", {"shop/steps.py": steps})
    for number, letter in enumerate(letters):
        repo.fix(
            f"Stop losing order number {number} at checkout", "shop/steps.py", f"'{letter}'", str(number)
        )
    return repo
