import re
from pathlib import Path

import msgspec
import pytest

from armlab.engine.core import spec
from armlab.engine.core.errors import InputError
from armlab.engine.core.spec import FILE_TOOLS
from armlab.engine.kinds.registry import KINDS
from armlab.engine.sets.finding import list_sets
from armlab.engine.sets.loading import load_set, load_task_file, with_arm
from armlab.engine.system.paths import package_dir
from armlab.engine.tools.registry import SYMBOL_TOOLS
from armlab.engine.userfiles.settings import Settings, load_settings, settings_path

TASK = "### 1.{0} T\n**Prompt**: Why {0}?\n**Canonical answer**: So.\n"
CORPUS, ARM = 'corpus = "corpus"\n', "[arms.a]\n"


def write(toml, tasks=None, name="s"):
    Path(name, "corpus").mkdir(parents=True, exist_ok=True)
    Path(name, "set.toml").write_bytes(toml if isinstance(toml, bytes) else toml.encode())
    Path(name, "tasks.md").write_text(tasks or TASK.format(1))
    return name


def test_top_level_keys_fold_into_each_arm():
    top = (
        'model = "x/top"\nthinking = true\nappend_system = "All."\nenv = ["A=1", "B"]\n'
        "extra = { r = { a = 1 } }\n"
    )
    own = (
        '[arms.b]\nmodel = "x/own"\nthinking = false\nappend_system = "Mine."\n'
        'env = ["A=2"]\nextra = { r = { b = 2 } }\n'
    )
    a, b = load_set(write(CORPUS + top + ARM + own)).spec.arms.values()
    assert (a.model, a.thinking, a.append_system, a.env) == ("x/top", True, "All.", ("A=1", "B"))
    assert (b.model, b.thinking, b.append_system, b.env) == ("x/own", False, "All.\n\nMine.", ("A=2", "B"))
    assert b.extra == {"r": {"a": 1, "b": 2}}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_set_file_saved_on_windows_reads_the_same(encoding):
    text = f'kind = "QA"\ncorpus = \'.\\corpus\'\nsystem = """Café\nau lait"""\n{ARM}'
    loaded = load_set(write(text.replace("\n", "\r\n").encode(encoding)))
    assert (loaded.spec.kind, loaded.spec.system) == ("qa", "Café\nau lait")
    assert loaded.spec.corpora["default"].path == "./corpus"


@pytest.mark.parametrize(
    ("toml", "line", "said"),
    [
        (CORPUS + "repetitons = 2\n" + ARM, 2, "Unknown key 'repetitons'. Did you mean 'repetitions'?"),
        (CORPUS + ARM + 'system = """\ntool = 1\n"""\ntool = []\n', 6, "in [arms.a]. Did you mean 'tools'?"),
        (CORPUS + ARM + "deadline = 9\n", 3, "It belongs at the top of the file"),
        (CORPUS + ARM + 'mcp = { m = { comand = "x" } }\n', 3, "in [arms.a.mcp.m]. Did you mean 'command'?"),
        (CORPUS + ARM + "mcp = { m = {} }\n", 3, "must have one of command and url"),
        (
            CORPUS + 'deadline = "3m"\n' + ARM,
            2,
            "'deadline' must be a number above 0 up to 604,800, not '3m'.",
        ),
        (CORPUS + "repetitions = true\n" + ARM, 2, "must be a whole number of at least 1, not true."),
        (CORPUS + "temperature = inf\n" + ARM, 2, "'temperature' must be a number"),
        (
            CORPUS + "extra = { day = 2020-01-01 }\n" + ARM,
            2,
            "'extra.day' must be a value that JSON can hold",
        ),
        (CORPUS + ARM + 'tools = "read"\n', 3, "'arms.a.tools' must be a list"),
        (CORPUS + '[[arms]]\nname = "a"\n', 2, "'arms' must be a table"),
        (CORPUS + 'kind = "retreival"\n', 2, "Did you mean 'retrieval'?"),
        (CORPUS + "system = “Hi”\n", 2, "Use straight quotes."),
        ('corpus = "C:\\Users"\n', 1, "'single quotes'"),
        (CORPUS, 1, "The set has no arms."),
        (ARM, 1, "The set names no corpus."),
        ('\ncorpus = "corpos"\n' + ARM, 2, "does not exist. Did you mean 'corpus'?"),
        ('corpus = { path = "corpus", git = "x" }\n' + ARM, 1, "must have one source"),
        ('corpus = "https://example.com/a.git"\n' + ARM, 1, "Write { git ="),
        (CORPUS + 'tasks = "task.md"\n' + ARM, 2, "Did you mean 'tasks.md'?"),
        (CORPUS + ARM + 'pipeline = "symbols"\n', 3, "does not apply to a qa set"),
        (CORPUS + 'kind = "retrieval"\nmodel = "local"\n', 3, "calls no model"),
        (CORPUS + '[arms."a@b"]\n', 2, "cannot be an arm's name"),
        ('[corpora."~"]\npath = "corpus"\n' + ARM, 1, "cannot be a corpus's name"),
    ],
)
def test_a_broken_set_names_its_line_cause_and_fix(toml, line, said):
    with pytest.raises(InputError) as caught:
        load_set(write(toml))
    assert str(caught.value).startswith(f"s/set.toml:{line}: ")
    assert said in str(caught.value)
    assert caught.value.fix or "must be" in said


def test_tasks_name_their_corpora():
    toml = CORPUS + '[corpora.billing]\npath = "."\n' + ARM
    loaded = load_set(write(toml, TASK.format(1) + TASK.format(2) + "**Corpus**: Billing\n"))
    assert [task.corpus for task in loaded.tasks] == ["default", "billing"]
    with pytest.raises(
        InputError, match=r"tasks\.md:1: Task 1\.1 names an unknown corpus 'biling'\. Did you mean"
    ):
        load_set(write(toml, TASK.format(1) + "**Corpus**: biling\n"))


def test_a_duplicate_id_does_not_load():
    with pytest.raises(InputError, match=r"tasks\.md:4: Duplicate task id '1\.1', first used on line 1"):
        load_set(write(CORPUS + ARM, TASK.format(1) * 2))


def test_own_files_are_all_that_the_set_was_read_from(tmp_path):
    write(CORPUS + ARM)
    write(
        'kind = "retrieval"\ncorpus = "../s/corpus"\ntasks = "../s/tasks.md"\n'
        'retrieval.groundtruth = "g.json"\n',
        name="r",
    )
    Path("r/g.json").write_text('{"Why 1?": ["a.py"]}')
    assert load_set("r").own_files == tuple(
        tmp_path / name for name in ("r/set.toml", "s/tasks.md", "r/g.json")
    )
    assert load_set("r").tasks[0].files == ("a.py",)
    write(
        f'kind = "finder"\n{CORPUS}finder.catalog = "c"\n{ARM}brief = "a"\n'
        '[[arms.b.steps]]\nname = "x"\nbrief = "b"\n',
        name="f",
    )
    for name in "abc":
        Path("f", name).touch()
    assert {file.name for file in load_set("f").own_files} == {"set.toml", "a", "b", "c"}


def test_other_tasks_and_another_repo_replace_the_sets_own(tmp_path):
    Path("mine.csv").write_text("question\nHow?\n")
    loaded = load_set(
        write('corpus = { path = "gone", exclude = ["x"] }\n' + ARM), repo=Path(), task_file=Path("mine.csv")
    )
    assert loaded.spec.corpora == {"default": spec.CorpusSpec(path=str(tmp_path), exclude=("x",))}
    assert [task.prompt for task in loaded.tasks] == ["How?"]
    assert {file.name for file in loaded.own_files} == {"set.toml", "tasks.md", "mine.csv"}
    assert "mine.csv" in loaded.spec.labels[0]


def test_a_bare_task_file_compares_the_file_tools_with_the_symbol_tools():
    arms = load_task_file(Path(write(""), "tasks.md"), Path("s/corpus")).spec.arms
    assert {name: arm.tools for name, arm in arms.items()} == {
        "baseline": FILE_TOOLS,
        "symbols": FILE_TOOLS + SYMBOL_TOOLS,
    }
    assert arms["baseline"].system == arms["symbols"].system is not None


def test_a_bare_task_file_may_span_the_folders_of_its_repo(tmp_path):
    Path("t.csv").write_text("question,corpus\nHow?,api\nWhy?,web\n")
    Path("api").mkdir()
    Path("web").mkdir()
    corpora = load_set("t.csv").spec.corpora
    assert {name: each.path for name, each in corpora.items()} == {
        name: str(tmp_path / name) for name in ("api", "web")
    }


def test_an_arm_added_in_code_is_checked_and_folded():
    loaded = load_set(write(CORPUS + 'system = "Top."\n' + ARM))
    assert with_arm(loaded, "b", {"tools": ["mine"]}).spec.arms["b"] == spec.ArmSpec(
        system="Top.", tools=("mine",)
    )
    with pytest.raises(InputError, match="Did you mean 'tools'"):
        with_arm(loaded, "b", {"tool": []})


def test_the_users_set_wins_a_name_and_a_checkout_does_not():
    Path("httpx").mkdir()
    assert load_set("httpx").trusted
    write(CORPUS + ARM, name="sets/httpx")
    write("kind = 3", name="sets/broken")
    assert not load_set("httpx").trusted
    broken, mine, *bundled = list_sets()
    assert "sets/broken/set.toml:1" in broken.error
    assert (mine.name, mine.bundled, mine.error) == ("httpx", False, None)
    assert bundled and all(each.bundled and each.description and not each.error for each in bundled)


def test_an_unknown_set_gets_the_nearest_name():
    with pytest.raises(InputError, match="Did you mean 'pilot'"):
        load_set("pilto")


def test_settings_are_optional_and_checked():
    assert load_settings() == Settings()
    settings_path().parent.mkdir(parents=True)
    settings_path().write_text('model = "mine/x"\n[providers.mine]\nbase_url = "http://127.0.0.1/v1"\n')
    assert load_settings().providers["mine"].protocol == "chat"
    settings_path().write_text('theme = "x"\n[providers.mine]\nprotocol = "chat"\n')
    with pytest.raises(InputError, match=r"config\.toml:2: The key 'base_url' is missing"):
        load_settings()


def test_every_key_is_documented():
    rows = [
        line for line in (package_dir() / "docs/sets.md").read_text().split("\n") if line.startswith("| `")
    ]
    documented = {name for row in rows for name in re.findall(r"`\[?(\w+)", row.split("|")[1])}
    tables = [each for each in vars(spec).values() if isinstance(each, type) and issubclass(each, spec.Keys)]
    tables += [Settings, *(kind.table for kind in KINDS.values())]
    tables.remove(spec.SetSpec)  # Users write `SetKeys`, and the table of their kind.
    assert {field.name for table in tables for field in msgspec.structs.fields(table)} <= documented
