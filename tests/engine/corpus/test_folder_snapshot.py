import os
import shutil
import subprocess

import pytest

from armlab.engine.core import limits
from armlab.engine.core.errors import InputError
from armlab.engine.corpus import folder_snapshot
from armlab.engine.corpus.folder_snapshot import take_snapshot
from armlab.engine.reports.build import build_report
from armlab.engine.reports.render import render
from armlab.engine.store.store import Store
from tests.support.lab import run_set, write_set

KEY = "-----BEGIN RSA PRIVATE KEY-----\n" + "A" * 64 + "\n-----END RSA PRIVATE KEY-----\n"


@pytest.fixture
def repo(tmp_path):
    def write(files):
        for path, text in ({"a.py": "x"} | files).items():
            (tmp_path / "repo" / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "repo" / path).write_text(text)
        return tmp_path / "repo"

    return write


def paths(folder, **options):
    return list(take_snapshot(folder, **options)[0].files)


def test_no_name_link_or_include_brings_back_the_sets_own_files(repo):
    names = ["tasks.md", "tasks.md.bak", ".tasks.md.swp", "truth/x.json", ".git/config", "sub/.git"]
    folder = repo(dict.fromkeys([*names, ".claude/graph-memory/key.json", ".claude/rules.md"], "x"))
    (folder / "soft").symlink_to("tasks.md")
    (folder / "hard").hardlink_to(folder / "tasks.md")
    kept = paths(folder, include=["*"], leave_out=[folder / "tasks.md", folder / "truth"])
    assert kept == [".claude/rules.md", "a.py"]


def test_every_store_is_left_out_whatever_its_name(repo):
    folder = repo({"old.py": "x"})
    Store(folder / "old").close()
    (folder / "old-leases").mkdir(exist_ok=True)
    (folder / "old-leases" / "run").touch()
    with Store(folder / "live.db"):
        assert paths(folder) == ["a.py", "old.py"]


async def test_a_saved_report_is_left_out(repo, store, server, tmp_path):
    report = build_report(store, await run_set(store, write_set(tmp_path, tasks=1), server))
    folder = repo(
        {f"out.{form}": render(report, form, store) for form in ("json", "csv", "html", "markdown")}
    )
    assert paths(folder) == ["a.py"]


@pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")
def test_ignore_rules_agree_with_git_with_or_without_a_repository(repo):
    rules = {
        ".gitignore": "*.log\n!keep.log\nbuild/\n/top.txt\ndocs/**/gen\nout/*\n"
        "!out/in/\n\\#x\n[bad\n!\nspace \r\n",
        "sub/.gitignore": "!sub.log\n*.tmp\n/only\n",
        "all/.gitignore": "*\n!*/\n!*.py\n",
        "build/.gitignore": "!*\n",
    }
    names = (
        "x.log keep.log build/a sub/build top.txt sub/top.txt docs/a/b/gen/x out/a out/in/a out/in/b.log #x"
    )
    names += " sub/sub.log sub/x.log sub/x.tmp x.tmp sub/only sub/deep/only all/d/a.py all/d/a.md space"
    folder = repo(rules | dict.fromkeys(names.split(), "x"))
    outside = paths(folder)
    git = ["git", "-C", str(folder), "-c", f"core.excludesFile={os.devnull}"]
    subprocess.run([*git, "init", "-q"], check=True)
    listed = subprocess.check_output([*git, "ls-files", "-o", "--exclude-standard"], text=True)
    assert outside == paths(folder) == sorted(listed.splitlines())


def test_rules_above_the_corpus_hold_unless_they_ignore_the_corpus_itself(repo):
    files = {".git/HEAD": "", ".gitignore": "*.log\n", ".venv/.gitignore": "*\n"}
    folder = repo(
        files | dict.fromkeys(["src/a.py", "src/a.log", ".venv/lib/a.py", ".venv/lib/__pycache__/a"], "x")
    )
    assert paths(folder / "src") == paths(folder / ".venv" / "lib") == ["a.py"]


def test_include_and_exclude(repo):
    folder = repo({".gitignore": "gen/\n", "gen/api.py": "x", "gen/api.o": "x", "vendor/v.py": "x"})
    assert paths(folder, include=["*.py"], exclude=["vendor/", ".*"]) == ["a.py", "gen/api.py"]


def test_likely_secrets_are_named_and_ordinary_source_stays(repo):
    secret = dict.fromkeys(
        [".env", "app/.env.local", "prod.env", "id_rsa", ".aws/credentials", "secrets.toml"], "x"
    )
    secret |= {"deploy.txt": KEY, "tests/server.key": KEY, ".npmrc": "//r/:_authToken=abc", "config.py": KEY}
    plain = dict.fromkeys(
        ["secrets.py", ".env.example", "id_rsa.pub", "env.py", "tests/credentials.json"], "x"
    )
    plain |= {
        "pem.py": 'HEAD = "-----BEGIN PRIVATE KEY-----"',
        "tests/test_tls.py": KEY,
        "web/.npmrc": "fund=false",
    }
    snapshot, [warning] = take_snapshot(repo(secret | plain), include=["*"])
    assert set(snapshot.files) == {"a.py", *plain}
    assert "10 paths" in warning and "likely secret" in warning


def test_links_special_files_odd_names_and_huge_files(repo, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "CORPUS_FILE_BYTES", 10)
    folder = repo({".env": "x", "huge": "x" * 11, "two\nlines": "x", "caf\udce9": "x", "naïve name.py": "x"})
    (tmp_path / "outside").write_text("x")
    links = {
        "in": "a.py",
        "out": "../outside",
        "up": "..",
        "loop": "loop",
        "self": ".",
        "e": ".env",
        "gone": "no",
    }
    for name, target in links.items():
        (folder / name).symlink_to(target)
    os.mkfifo(folder / "pipe")
    (folder / "a.py").chmod(0o755)
    snapshot, warnings = take_snapshot(folder)
    assert list(snapshot.files) == ["a.py", "in", "naïve name.py"]
    assert snapshot.executable == {"a.py", "in"}
    assert len(warnings) == 5 and all(warning.isprintable() for warning in warnings)


@pytest.mark.parametrize("limit", ["CORPUS_FILES", "CORPUS_BYTES"])
def test_a_corpus_past_a_limit_is_refused_before_it_is_read(repo, monkeypatch, limit):
    monkeypatch.setattr(folder_snapshot, "_open_plainly", lambda *_: pytest.fail("a file was opened"))
    monkeypatch.setattr(limits, limit, 1)
    with pytest.raises(InputError, match="over the limit"):
        take_snapshot(repo({"b.py": "x"}))


@pytest.mark.parametrize(
    ("name", "said"), [("no", "does not exist"), ("a.py", "not a folder"), ("", "`include`")]
)
def test_a_corpus_with_nothing_to_see_is_refused(repo, name, said):
    with pytest.raises(InputError, match=said):
        take_snapshot(repo({".gitignore": "*"}) / name)
