import asyncio
import hashlib
from pathlib import Path

import pytest

from armlab.engine.core.errors import FatalError
from armlab.engine.models.embedded.catalog import Embedded, describe
from armlab.engine.models.embedded.child import fetch_files
from armlab.engine.models.embedded.convert import convert
from armlab.engine.models.embedded.hub import HubFile
from armlab.engine.models.embedded.model import serve
from armlab.engine.system.paths import cache_dir
from tests.support.web import web_server

COMMIT = "c" * 40
DATA = bytes(range(256)) * 8000


class Hub:
    def __init__(self):
        self.files, self.downloads = {"weights": DATA}, []

    def __call__(self, request):
        name = request.path.rpartition("/")[2]
        if name not in self.files:
            return 404, {"error": "Entry not found"}
        data = self.files[name]
        headers = {"etag": f'"{hashlib.sha256(data).hexdigest()}"', "x-repo-commit": COMMIT}
        start = int(request.headers.get("range", "bytes=0-").removeprefix("bytes=").partition("-")[0])
        if request.command == "GET":
            self.downloads.append((name, start))
        if start:
            return (
                206,
                data[start:],
                {**headers, "content-range": f"bytes {start}-{len(data) - 1}/{len(data)}"},
            )
        return 200, data, headers

    def pinned(self, name):
        data = self.files[name]
        return HubFile("owner/repo", COMMIT, name, len(data), hashlib.sha256(data).hexdigest())


@pytest.fixture
def hub(monkeypatch, tmp_path):
    with web_server(hub := Hub()) as origin:
        for name, value in {"HF_ENDPOINT": origin, "HF_HOME": str(tmp_path), "no_proxy": "127.0.0.1"}.items():
            monkeypatch.setenv(name, value)
        for name in ("HF_HUB_OFFLINE", "HF_TOKEN"):
            monkeypatch.delenv(name, raising=False)
        yield hub


def interrupted(file, data):
    file.partial.parent.mkdir(parents=True)
    file.partial.write_bytes(data)
    return file


async def test_an_interrupted_download_goes_on_from_where_it_stopped(hub):
    file, said = interrupted(hub.pinned("weights"), DATA[: len(DATA) // 2]), []
    paths = await fetch_files("Weights", [file], said.append)
    assert paths["weights"].read_bytes() == DATA
    assert hub.downloads == [("weights", len(DATA) // 2)]
    assert said[0] == "Downloading Weights (2 MB) from the Hugging Face hub: 50%"


async def test_a_damaged_download_is_not_kept(hub):
    file = interrupted(hub.pinned("weights"), b"not the start")
    with pytest.raises(FatalError, match="damaged"):
        await fetch_files("Weights", [file], [].append)
    assert not file.find() and not file.received()


async def test_a_file_that_the_hub_lacks_is_named(hub):
    with pytest.raises(FatalError, match=r"owner/repo/absent\.gguf.*404.*Check the name"):
        async with serve(describe("owner/repo/absent.gguf")):
            pass


async def test_a_gguf_on_the_hub_is_fetched_once_and_then_needs_no_hub(hub, gguf_file):
    hub.files["m.gguf"] = gguf_file.read_bytes()
    for _ in range(2):
        async with serve(describe("owner/repo/m.gguf")) as server:
            assert COMMIT in server.properties["model_path"]
        hub.files.clear()
    assert hub.downloads == [("m.gguf", 0)]


async def test_two_runs_at_once_download_and_convert_once(hub, checkpoint):
    hub.files = {name: path.read_bytes() for name, path in checkpoint.items()}
    files = tuple(map(hub.pinned, hub.files))
    model = Embedded(name="", title="M", path=str(cache_dir() / "m.gguf"), files=files, quantization="Q4_0")
    said = []

    async def start():
        async with serve(model, said.append):
            pass

    await asyncio.gather(start(), start())
    assert len(hub.downloads) == len(files)
    assert said.count("Converting M, once: 0%") == 1
    assert Path(model.path).is_file() and not any(file.find() for file in files)


def test_an_interrupted_conversion_leaves_no_model(checkpoint, gguf_file, tmp_path, monkeypatch):
    target = tmp_path / gguf_file.name

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("os.fsync", interrupt)
        convert(checkpoint, target, "Q8_0", [].append)
    assert not target.exists()
    convert(checkpoint, target, "Q8_0", [].append)
    assert target.read_bytes() == gguf_file.read_bytes()
