import pytest

from armlab.engine.arms.briefs import as_file, read_candidate, split_brief
from armlab.engine.core.errors import InputError


def read(folder, text, encoding="utf-8"):
    (folder / "a.md").write_bytes(text.encode(encoding))
    (folder / "step.md").write_text("Look: closely.\n")
    return read_candidate("a.md", (), folder)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_front_matter_is_kept_from_the_hunter_even_if_it_is_not_yaml(tmp_path, encoding):
    candidate = read(
        tmp_path, "---\r\ndescription: use when: always\r\n---\r\nLook.\r\n---\r\nSee.", encoding
    )
    assert split_brief(candidate.text) == ("description: use when: always\n", "Look.\n---\nSee.")


def test_steps_are_written_as_one_file_that_reads_back_the_same(tmp_path):
    steps = "  - {name: b, brief: step.md, after: a}\n  - {name: a, brief: step.md}\n"
    first = read(tmp_path, f"---\narchetypes: [off-by-one]\nsteps:\n{steps}---\nTo all.")
    second = read(tmp_path, as_file(first))
    assert [(step.name, step.brief) for step in first.steps] == [(name, "Look: closely.\n") for name in "ab"]
    assert (second.text, second.steps) == (first.text, first.steps)
    assert read_candidate(first.text, first.steps, tmp_path).steps == first.steps


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (" \n", "is empty"),
        ("---\nname: x\n---\n", "is empty"),
        ("---\nsteps: [\n---\n", "not YAML"),
        ("---\nsteps: 3\n---\n", "cannot be read"),
        ("---\nsteps: [{name: a, brief: gone.md}]\n---\n", "no such file"),
        ("---\nsteps: [{name: a, brief: a.md}]\n---\n", "steps of its own"),
        ("---\nsteps: [{name: a, brief: step.md, after: [a]}]\n---\n", "circle"),
        ("---\nsteps: [{name: a, brief: step.md, after: [z]}]\n---\n", "unknown step 'z'"),
        ("---\nsteps: [{name: a, brief: step.md}, {name: a, brief: step.md}]\n---\n", "same name"),
    ],
)
def test_a_faulty_brief_is_refused_with_its_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)
