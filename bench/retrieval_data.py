"""The query sets of a data folder, and their corpora.

Each subfolder holds queries.json and groundtruth.json. Its corpus is its own `corpus` folder if it has
one, and otherwise the release named below, fetched once with pip's settings, npm or apt-get.
"""

import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

from armlab.engine.core.spec import CorpusSpec
from armlab.engine.corpus.sources import locate
from armlab.engine.system.paths import cache_dir

RELEASES = {
    "semble-axios": "npm axios@1.13.2",
    "semble-flask": "pypi flask==3.1.1",
    "semble-gin": "apt golang-github-gin-gonic-gin-dev=1.8.1-1",
    "swebench-django": "pypi django==3.0",
    "sweqa-django": "pypi django==5.2.5",
    "sweqa-flask": "pypi flask==3.1.1",
    "sweqa-pylint": "pypi pylint==3.3.8",
    "sweqa-requests": "pypi requests==2.32.4",
}
SHA256 = {
    "django==3.0": "d98c9b6e5eed147bc51f47c014ff6826bd1ab50b166956776ee13db5a58804ae",
    "django==5.2.5": "0745b25681b129a77aae3d4f6549b62d3913d74407831abaa0d9021a03954bae",
    "flask==3.1.1": "284c7b8f2f58cb737f0cf1c30fd7eaf0ccfcde196099d24ecede3fc2005aa59e",
    "pylint==3.3.8": "26698de19941363037e2937d3db9ed94fb3303fdadf7d98847875345a8bb6b05",
    "requests==2.32.4": "27d0316682c8a29834d3264820024b62a36942083d52caf2f14c0591336d3422",
}


def _from_npm(release: str, scratch: Path) -> Path:
    """Only `lib`, since the rest of the package is bundles of it."""
    subprocess.run(["npm", "pack", "--silent", release], cwd=scratch, check=True, capture_output=True)
    with tarfile.open(next(scratch.glob("*.tgz"))) as archive:
        members = [member for member in archive if member.name.startswith("package/lib/")]
        archive.extractall(scratch, members, filter="data")
    return scratch / "package"


def _from_apt(release: str, scratch: Path) -> Path:
    subprocess.run(["apt-get", "download", release], cwd=scratch, check=True, capture_output=True)
    subprocess.run(["dpkg-deb", "--extract", next(scratch.glob("*.deb")), scratch / "files"], check=True)
    return next((scratch / "files").glob("usr/share/gocode/src/*/*/*"))


def fetch(source: str) -> Path:
    client, release = source.split()
    if client == "pypi":
        return locate(CorpusSpec(pypi=release, sha256=SHA256[release]), Path())
    folder = cache_dir() / "bench" / release
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            shutil.move({"npm": _from_npm, "apt": _from_apt}[client](release, Path(scratch)), folder)
    return folder


def query_sets(data: Path) -> dict[Path, Path]:
    """Each set's folder, and its corpus."""
    folders = sorted(file.parent for file in data.resolve().glob("*/queries.json"))
    if not folders:
        raise SystemExit(f"{data} has no folder with a queries.json.")
    if unknown := [f.name for f in folders if f.name not in RELEASES and not (f / "corpus").is_dir()]:
        raise SystemExit(f"Give these a `corpus` folder: {', '.join(unknown)}.")
    return {f: f / "corpus" if (f / "corpus").is_dir() else fetch(RELEASES[f.name]) for f in folders}
