"""Files on the Hugging Face hub, and whether this machine has them already."""

from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct

from armlab.engine.system.paths import cache_dir


class HubFile(Struct, frozen=True):
    repo: str
    revision: str
    name: str
    size: int | None = None  # None until the hub has been asked
    sha256: str | None = None

    @property
    def target(self) -> Path:
        """Where armlab's own download goes."""
        return cache_dir() / "models" / self.repo.replace("/", "--") / self.revision / self.name

    @property
    def partial(self) -> Path:
        return self.target.with_name(self.target.name + ".partial")

    def find(self) -> Path | None:
        """A whole copy, in armlab's cache or in the one that the hub's other clients share."""
        from huggingface_hub.constants import HF_HUB_CACHE

        folder = "models--" + self.repo.replace("/", "--")
        for path in (self.target, Path(HF_HUB_CACHE, folder, "snapshots", self.revision, self.name)):
            if path.is_file() and self.size in (None, path.stat().st_size):
                return path
        return None

    def received(self) -> int:
        """What an interrupted download left."""
        return self.partial.stat().st_size if self.partial.is_file() else 0


def missing_bytes(files: Iterable[HubFile]) -> int:
    return sum(max(file.size - file.received(), 0) for file in files if file.size and not file.find())


def size_text(size: int) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{max(size / 1e6, 1):.0f} MB"
