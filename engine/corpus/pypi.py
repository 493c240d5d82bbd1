"""A PyPI release as a corpus. It is unpacked, never built, so none of its code runs."""

import logging
import os
import tarfile
import zipfile
from pathlib import Path

import httpx2
from packaging.requirements import InvalidRequirement, Requirement
from unearth import Link, PackageFinder
from unearth.errors import HashMismatchError, UnpackError
from unearth.preparer import noop_unpack_reporter, unpack_archive

from armlab.engine.core.errors import InputError
from armlab.engine.core.protocols import Progress
from armlab.engine.text.strings import one_line

_INDEX_VARIABLES = ("UV_DEFAULT_INDEX", "UV_INDEX_URL", "PIP_INDEX_URL")
logging.getLogger("unearth").addHandler(logging.NullHandler())


def fetch_release(release: str, sha256: str | None, into: Path, progress: Progress) -> None:
    """Unpack the release's file that has this hash: without one, its source archive."""
    try:
        requirement = Requirement(release)
    except InvalidRequirement:
        requirement = None
    if requirement is None or [clause.operator for clause in requirement.specifier] != ["=="]:
        raise InputError(f"'{release}' does not name one release.", 'Write it as pypi = "name==1.0".')
    progress(f"Downloading {release}")
    index = [url for name in _INDEX_VARIABLES if (url := os.environ.get(name))][:1]
    finder = PackageFinder(index_urls=index, ignore_compatibility=True)
    hashes = {"sha256": [sha256.lower()]} if sha256 else None
    try:
        links = [package.link for package in finder.find_matches(requirement)]
        link = _choose(release, links, sha256 and sha256.lower())
        archive = finder.download(link, into.parent, hashes)
        unpack_archive(archive, into, noop_unpack_reporter)
    except HashMismatchError:
        raise _wrong_hash(release) from None
    except (httpx2.HTTPError, UnpackError, tarfile.TarError, zipfile.BadZipFile, ValueError) as error:
        raise InputError(
            f"Cannot download {release}: {one_line(str(error), 200)}", "Check your connection and try again."
        ) from None


def _choose(release: str, links: list[Link], sha256: str | None) -> Link:
    if not links:
        raise InputError(
            f"Cannot find {release} in the package index.",
            "Check the name, the version and your connection. PIP_INDEX_URL names another index.",
        )
    if sha256:
        stated = {link: (link.hash_option or {}).get("sha256") for link in links}
        links = [link for link in links if sha256 in (stated[link] or ())] or [
            link for link in links if not stated[link]
        ]
        if not links:
            raise _wrong_hash(release)
    return min(links, key=lambda link: link.is_wheel)


def _wrong_hash(release: str) -> InputError:
    return InputError(
        f"No file of {release} has the corpus's sha256.",
        "Copy the hash of its source archive from the index.",
    )
