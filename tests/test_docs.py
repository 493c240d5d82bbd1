import re
import sqlite3
import typing
from contextlib import closing
from pathlib import Path

import click
import pytest

import armlab
from armlab.cli.main import COMMANDS, main
from armlab.engine.core.events import Event
from tests.support.scripted import Say

ROOT = Path(__file__).parents[1]
PAGES = {path: path.read_text() for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))}


def page(name):
    return PAGES[ROOT / "docs" / f"{name}.md"]


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_and_flag_is_documented(name):
    assert f"`armlab {name}" in page("commands")
    command = main.get_command(click.Context(main), name)
    flags = {max(each.opts, key=len) for each in command.params if isinstance(each, click.Option)}
    assert {flag for flag in flags if not any(flag in text for text in PAGES.values())} == set()


def test_every_view_column_and_event_field_is_documented(store):
    with closing(sqlite3.connect(store.path)) as db:
        for (view,) in db.execute(
            "select name from sqlite_master where name like 'v\\_%' escape '\\'"
        ).fetchall():
            columns = [
                f"`{name}`" for (name,) in db.execute("select name from pragma_table_info(?)", (view,))
            ]
            assert re.search(rf"\| `{view}` \|.*\| {', '.join(columns)} \|", page("store")), view
    for event in typing.get_args(Event):
        row = re.search(rf"^\| [^|]*`{event.__struct_config__.tag}`.*", page("store"), re.MULTILINE)[0]
        assert [name for name in event.__struct_fields__ if f"`{name}`" not in row] == []


def test_every_public_name_exists_and_is_documented():
    for name in armlab.__all__:
        assert getattr(armlab, name).__name__ == name
        assert f"`{name}" in page("python")


@pytest.mark.parametrize("example", re.findall(r"```python\n(.*?)```", page("python"), re.DOTALL), ids=len)
def test_the_python_examples_run(example, server):
    server.script = [Say(calls=[("current_files", {"suffix": ".md"})]), Say("An answer.")]
    exec(example, {"MODEL": "openai/scripted", "URL": server.url})
    assert armlab.report().status == "done"


def test_the_readme_lists_every_page():
    assert [
        path.name for path in ROOT.glob("docs/*.md") if f"docs/{path.name}" not in PAGES[ROOT / "README.md"]
    ] == []


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    prose = re.sub(r"```.*?```", "", PAGES[path], flags=re.DOTALL)
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = (path.parent / file).resolve() if file else path
        assert target.exists(), file
        headings = re.findall(r"^#+ (.*)", PAGES.get(target, ""), re.MULTILINE)
        assert not anchor or anchor in [
            re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings
        ]


def test_every_check_is_documented_and_no_other():
    source = "".join(path.read_text() for path in (ROOT / "engine").rglob("*.py"))
    ids = set(re.findall(r'\bCheck\(\s*(?:id=)?"([^"]+)"', source))
    assert ids == set(re.findall(r"^\| `([a-z_-]+)` \|", page("checks"), re.MULTILINE))
