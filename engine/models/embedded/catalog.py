"""What a name after `local/` stands for. Quick, and contacts no host."""

from pathlib import Path

from msgspec import Struct

from armlab.engine.core.errors import InputError
from armlab.engine.models.embedded.hub import HubFile, missing_bytes, size_text
from armlab.engine.system.paths import cache_dir

_CHOICES = "Use local, local/tiny, local/PATH.gguf or local/OWNER/REPO/FILE.gguf."
_CONVERSION = 1  # Raise this when convert.py's output changes, so that older files are not reused.


class Embedded(Struct, frozen=True, kw_only=True):
    """A model for the embedded server. The caps hold for every arm whose set gives none."""

    name: str  # what follows `local/`, with a path made absolute so that a run resumes from any folder
    title: str
    path: str = ""  # the GGUF file; empty for one on the hub, whose place depends on its revision
    files: tuple[HubFile, ...] = ()
    quantization: str = ""  # set when `files` are a checkpoint to convert
    max_tokens: int = 1024
    max_tool_bytes: int = 4000
    max_turns: int = 8

    @property
    def revision(self) -> str | None:
        """The pinned commit on the hub, for the models that have one."""
        return self.files[0].revision if self.quantization else None

    @property
    def download_bytes(self) -> int:
        """What is known to be left to fetch. A hub GGUF's size is said when its download starts."""
        return 0 if self.path and Path(self.path).is_file() else missing_bytes(self.files)

    @property
    def label(self) -> str:
        if self.quantization:
            return f"{self.title} is a small model for trying the lab: expect wrong answers."
        return f"{self.title} runs on this machine, with small limits on its output and tool results."

    @property
    def download_notice(self) -> str:
        """Empty when nothing is known to be missing."""
        left = self.download_bytes
        return f"The first run downloads {size_text(left)} from the Hugging Face hub." if left else ""


def _smollm2(
    name: str, size: str, revision: str, quantization: str, config: int, weights: tuple[int, str]
) -> Embedded:
    title = f"SmolLM2-{size}-Instruct"
    repo = f"HuggingFaceTB/{title}"
    return Embedded(
        name=name,
        title=title,
        path=str(cache_dir() / "models" / f"{title}-{revision[:8]}-{quantization}-v{_CONVERSION}.gguf"),
        files=(
            HubFile(repo, revision, "config.json", config),
            HubFile(repo, revision, "tokenizer.json", 2_104_556),
            HubFile(repo, revision, "model.safetensors", *weights),
        ),
        quantization=quantization,
        max_tokens=256,
        max_tool_bytes=1500,
        max_turns=6,
    )


def _gguf(name: str) -> Embedded:
    # `local/models/x.gguf` may mean ./models/x.gguf or /models/x.gguf.
    try:
        found = next((path for path in (Path(name).expanduser(), Path("/", name)) if path.is_file()), None)
        if found:
            with found.open("rb") as file:
                if file.read(4) != b"GGUF":
                    raise InputError(
                        f"{found} is not a GGUF file.", "If it is a partial download, fetch it again."
                    )
            return Embedded(name=str(found.absolute()), title=found.name, path=str(found.absolute()))
    except (OSError, RuntimeError, ValueError) as error:
        raise InputError(f"Cannot read the model file {name}: {error}.", _CHOICES) from None
    parts = name.split("/")
    if len(parts) < 3 or not all(parts) or any(part[0] in ".~" for part in parts):
        raise InputError(f"There is no model file {name}.", _CHOICES)
    return Embedded(
        name=name, title=parts[-1], files=(HubFile("/".join(parts[:2]), "main", "/".join(parts[2:])),)
    )


def describe(name: str) -> Embedded:
    """`name` is what follows `local/`, and empty for `local`."""
    if name == "":
        weights = 3_422_777_952, "f55217be716b6a997b97b9d8d7eb6fad02e00858f5010ec24f64603c3a98a0e8"
        return _smollm2(name, "1.7B", "31b70e2e869a7173562077fd711b654946d38674", "Q4_0", 908, weights)
    if name == "tiny":
        weights = 269_060_552, "5af571cbf074e6d21a03528d2330792e532ca608f24ac70a143f6b369968ab8c"
        return _smollm2(name, "135M", "12fd25f77366fa6b3b4b768ec3050bf629380bac", "Q8_0", 861, weights)
    if name.lower().endswith(".gguf"):
        return _gguf(name)
    raise InputError(f"There is no embedded model 'local/{name}'.", _CHOICES)
