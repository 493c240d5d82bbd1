import pytest

from armlab.engine.core.errors import InputError
from armlab.engine.models.embedded.catalog import describe


def test_the_size_is_known_before_the_download_and_shrinks_with_it(monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    model = describe("")
    whole = model.download_bytes
    assert round(whole / 1e9, 1) == 3.4
    assert "small model for trying the lab" in model.label
    assert len(model.revision) == 40

    partial = model.files[-1].partial
    partial.parent.mkdir(parents=True)
    partial.write_bytes(bytes(1000))
    assert describe("").download_bytes == whole - 1000


def test_a_relative_path_becomes_absolute(tmp_path):
    (tmp_path / "mine.gguf").write_bytes(b"GGUF")
    assert describe("mine.gguf").name == str(tmp_path / "mine.gguf")
    assert describe(str(tmp_path / "mine.gguf").lstrip("/")).path == str(tmp_path / "mine.gguf")


def test_a_name_that_is_no_file_is_on_the_hub():
    (file,) = describe("owner/repo/q4/model.gguf").files
    assert (file.repo, file.name) == ("owner/repo", "q4/model.gguf")


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("huge", "no embedded model"),
        ("absent.gguf", "no model file"),
        ("/no/such/folder/x.gguf", "no model file"),
        ("owner/repo/../x.gguf", "no model file"),
        ("page.gguf", "not a GGUF file"),
        ("x" * 5000 + ".gguf", "model file"),
    ],
    ids=lambda value: value[:24],
)
def test_a_wrong_name_is_explained(name, cause, tmp_path):
    (tmp_path / "page.gguf").write_text("<html>")
    with pytest.raises(InputError, match=cause):
        describe(name)
