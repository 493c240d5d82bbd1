import pytest

from armlab.engine.core.errors import InputError
from armlab.engine.sets.writing import SetDocument

WRITTEN = """# Mine.
corpus = "."  # here

# The baseline.
[arms.a]
tools = ["read"]  # few

# With the server.
[arms."b.1"]
description = 'old'  # stays

[arms."b.1".mcp.code]
command = "srv"
timeout = 5  # slow

# The last.
[arms.c]
"""


@pytest.fixture
def document(tmp_path):
    (tmp_path / "set.toml").write_text(WRITTEN)
    return SetDocument(tmp_path / "set.toml")


def test_a_new_key_goes_above_the_next_tables_comment(document):
    document.put(("model",), "local")
    document.put_arm("a", {"tools": ["read"], "files": {"AGENTS.md": "a.md"}})
    wanted = WRITTEN.replace("# here\n", '# here\nmodel = "local"\n')
    assert document.text == wanted.replace("# few\n", '# few\nfiles = {"AGENTS.md" = "a.md"}\n')


def test_a_change_touches_only_what_differs(document):
    document.put_arm("b.1", {"description": "new", "mcp": {"code": {"command": "other", "timeout": 5}}})
    assert document.text == WRITTEN.replace("'old'", '"new"').replace("srv", "other")


def test_a_renamed_arm_keeps_its_place_and_its_tables(document):
    document.rename_arm("b.1", "b")
    assert document.text == WRITTEN.replace('"b.1"', "b")


def test_removing_an_arm_keeps_the_comment_on_the_next(document):
    document.put(("arms", "b.1"), None)
    assert list(document.data["arms"]) == ["a", "c"]
    assert document.text.endswith("# The last.\n[arms.c]\n")


@pytest.mark.parametrize(
    "text", ["a \"b\" \\n 'c' # d", 'two\nlines """ "', "[arms.x]\n漢字\t\x7f", "\x1b[0m"]
)
def test_text_is_read_back_as_it_was_given(document, text):
    document.put_arm("d", {"append_system": text})
    assert document.data["arms"]["d"] == {"append_system": text}


@pytest.mark.parametrize(
    "arms",
    [
        '[arms]\na = { tools = ["ls"] }\nb = {}',
        'arms.a.tools = ["ls"]\narms.b.shell = true',
        "[ arms . a ] # x\n[arms.b]",
    ],
)
def test_other_layouts_can_be_changed(tmp_path, arms):
    document = SetDocument(tmp_path / "set.toml", arms)
    document.put_arm("a", {"model": "local"})
    document.put_arm("c", {"agent": "pi"})
    document.put(("arms", "b"), None)
    assert document.data == {"arms": {"a": {"model": "local"}, "c": {"agent": "pi"}}}


def test_a_change_that_the_layout_does_not_allow_is_refused(tmp_path):
    document = SetDocument(tmp_path / "set.toml", "arms = { a = {} }\n")
    with pytest.raises(InputError, match="in an editor"):
        document.rename_arm("a", "b")
    assert document.text == "arms = { a = {} }\n"


def test_a_file_saved_on_windows_keeps_its_line_ends(tmp_path):
    file = tmp_path / "set.toml"
    file.write_bytes(WRITTEN.replace("\n", "\r\n").encode("utf-8-sig"))
    document = SetDocument(file)
    document.put(("arms", "c", "agent"), "pi")
    document.save()
    assert file.read_bytes() == (WRITTEN + 'agent = "pi"\n').replace("\n", "\r\n").encode()
