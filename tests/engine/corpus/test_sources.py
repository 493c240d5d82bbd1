import hashlib
import shutil
import subprocess
import tarfile

import pytest

from armlab.engine.core.errors import InputError
from armlab.engine.core.spec import CorpusSpec
from armlab.engine.corpus.sources import locate
from tests.support.web import web_server


@pytest.fixture
def commits(tmp_path):
    if not shutil.which("git"):
        pytest.skip("git is not installed")
    (tmp_path / "origin").mkdir()

    def git(*words):
        command = ["git", "-C", "origin", "-c", "user.name=t", "-c", "user.email=t@example.org", *words]
        return subprocess.check_output(command, text=True).strip()

    git("init", "-q")
    for text in ("one", "two"):
        (tmp_path / "origin" / "a.txt").write_text(text)
        git("add", ".")
        git("commit", "-qm", text)
        git("tag", "-am", text, text)
    return git("rev-parse", "HEAD~1")


def test_a_git_corpus_is_that_revision_without_history_and_is_fetched_once(commits, tmp_path):
    specs = [CorpusSpec(git="origin", rev=rev) for rev in ("one", commits, commits[:8], None)]
    folders = [locate(spec, tmp_path) for spec in specs]
    assert [(folder / "a.txt").read_text() for folder in folders] == ["one", "one", "one", "two"]
    assert [path.name for path in folders[0].iterdir()] == ["a.txt"]
    shutil.rmtree(tmp_path / "origin")
    assert locate(specs[0], tmp_path) == folders[0]


@pytest.mark.parametrize("rev", ["three", "abcdef12", "--help"])
def test_an_unknown_revision_is_named_and_nothing_is_kept(commits, tmp_path, rev):
    spec = CorpusSpec(git="origin", rev=rev)
    with pytest.raises(InputError, match=rev):
        locate(spec, tmp_path)
    with pytest.raises(InputError):  # The failure left nothing in the cache to be taken for the corpus.
        locate(spec, tmp_path)


@pytest.fixture
def release(tmp_path, monkeypatch):
    """The hash of demo 1.0, in an index on disk."""
    page = tmp_path / "simple" / "demo"
    page.mkdir(parents=True)
    (tmp_path / "a.py").write_text("x = 1")
    with tarfile.open(page / "demo-1.0.tar.gz", "w:gz") as archive:
        archive.add(tmp_path / "a.py", "demo-1.0/a.py")
    (page / "index.html").write_text('<a href="demo-1.0.tar.gz">demo-1.0.tar.gz</a>')
    monkeypatch.setenv("UV_DEFAULT_INDEX", page.parent.as_uri())
    return hashlib.sha256((page / "demo-1.0.tar.gz").read_bytes()).hexdigest()


def test_a_release_is_unpacked(release, tmp_path):
    assert (locate(CorpusSpec(pypi="demo==1.0", sha256=release), tmp_path) / "a.py").read_text() == "x = 1"


@pytest.mark.parametrize(
    ("name", "said"), [("demo==1.0", "sha256"), ("demo==2.0", "Cannot find"), ("demo", "one release")]
)
def test_a_wrong_release_or_hash_is_refused(release, tmp_path, name, said):
    with pytest.raises(InputError, match=said):
        locate(CorpusSpec(pypi=name, sha256="0" * 64), tmp_path)


def test_a_download_that_fails_says_so(release, tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with web_server(None) as origin:
        (tmp_path / "simple/demo/index.html").write_text(f'<a href="{origin}/demo-1.0.tar.gz">demo</a>')
    with pytest.raises(InputError, match="Cannot download demo"):  # The server is gone.
        locate(CorpusSpec(pypi="demo==1.0", sha256=release), tmp_path)
