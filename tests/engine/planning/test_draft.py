import pytest

from armlab.engine.core.errors import InputError
from armlab.engine.userfiles.settings import settings_path
from tests.support.lab import create, draft, write_set

PINNED = '[arms.free]\n[arms.pinned]\nmodel = "deepseek/pinned"\n'


def models(drafted):
    return {name: (each.spec, each.base_url) for name, each in drafted.design.endpoints.items()}


def test_the_embedded_model_is_the_default_and_says_what_it_is(tmp_path):
    drafted = draft(write_set(tmp_path), parallel=4)
    assert models(drafted)["baseline"] == ("local", None)
    assert drafted.hosts == []
    assert drafted.design.spec.parallel == 1
    assert len({arm.max_tool_bytes for arm in drafted.design.arms.values()}) == 1
    notices = " ".join(drafted.notices)
    assert "small model" in notices
    assert "2 tasks cannot give a verdict" in notices


def test_the_command_line_outranks_the_set_but_not_a_pinned_arm(tmp_path):
    folder = write_set(tmp_path, arms=PINNED, top='model = "openai/top"\nbase_url = "http://127.0.0.1:9/v1"')
    assert models(draft(folder))["free"] == ("openai/top", "http://127.0.0.1:9/v1")
    chosen = models(draft(folder, model="anthropic/chosen"))
    assert (chosen["free"][0], chosen["pinned"][0]) == ("anthropic/chosen", "deepseek/pinned")
    assert "127.0.0.1" not in chosen["free"][1], "another provider's key must not go to the set's address"


def test_the_users_settings_give_the_model_when_nothing_else_does(tmp_path):
    settings_path().parent.mkdir(parents=True)
    settings_path().write_text('model = "ollama/mine"\nbase_url = "http://127.0.0.1:9/v1"\n')
    drafted = draft(write_set(tmp_path))
    assert models(drafted)["baseline"] == ("ollama/mine", "http://127.0.0.1:9/v1")
    assert (drafted.hosts, drafted.needs_trust) == (["127.0.0.1:9"], False)


def test_the_first_chosen_arm_is_the_baseline(tmp_path):
    assert draft(write_set(tmp_path), arms=("candidate", "baseline")).design.baseline == "candidate"


def test_mcp_compares_the_baseline_with_and_without_the_server(tmp_path):
    (tmp_path / "server.py").touch()
    drafted = draft(write_set(tmp_path), mcp="python server.py --name 'a b'")
    server = drafted.design.arms["mcp"].mcp["mcp"]
    assert list(drafted.design.arms) == ["baseline", "mcp"]
    assert (server.command, server.args) == ("python", (str(tmp_path / "server.py"), "--name", "a b"))
    assert [each.key for each in drafted.differences] == ["mcp"]
    assert not drafted.needs_trust


def test_mcp_takes_variables_and_a_folder_beside_the_users(tmp_path, monkeypatch):
    folder = write_set(tmp_path)
    monkeypatch.chdir(folder / "corpus")
    server = draft(folder, mcp="A=1 B='x y' uv --directory ../corpus . src").design.arms["mcp"].mcp["mcp"]
    assert (server.env, server.command) == (("A=1", "B=x y"), "uv")
    assert server.args == ("--directory", str(folder / "corpus"), ".", "src")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"mcp": ""}, "--mcp is empty"),
        ({"agent": " "}, "--agent is empty"),
        ({"model": ""}, "--model is empty"),
        ({"mcp": "A=1"}, "not a command line"),
        ({"mcp": "srv 'open"}, "not a command line"),
        ({"mcp": "cd x && srv"}, "sh -c"),
    ],
)
def test_a_flag_that_a_script_left_empty_or_wrote_for_a_shell_is_refused(tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        draft(write_set(tmp_path), **options)


def test_an_agent_keeps_its_own_system_prompt_on_a_bare_task_file(tmp_path):
    arm = draft(write_set(tmp_path) / "tasks.md", agent="claude").design.arms["symbols"]
    assert (arm.agent, arm.system) == ("claude", None)
    assert "cite path:line" in arm.append_system


async def test_a_missing_key_is_named_before_anything_is_stored(tmp_path, store):
    with pytest.raises(InputError, match="OPENAI_API_KEY"):
        await create(store, write_set(tmp_path), model="openai/gpt-5")
    assert store.runs.count() == 0


async def test_a_set_that_names_a_command_is_trusted_once_for_each_version(tmp_path, store, server):
    mark = tmp_path / "ran"
    folder = write_set(tmp_path, arms=f'[arms.a]\nsetup = ["touch", "{mark}"]\n')
    with pytest.raises(InputError, match=r"(?s)not yet trusted.*run touch.*--trust"):
        await create(store, folder, server)
    assert not mark.exists()
    draft(folder, server).grant_trust()
    await create(store, folder, server)
    assert mark.exists()
    write_set(tmp_path, arms=f'[arms.a]\nsetup = ["rm", "{mark}"]\n')
    assert draft(folder, server).needs_trust
    assert not draft(folder, server, trust=True).needs_trust


@pytest.mark.parametrize(
    "top",
    [
        'model = "openai/x"\nbase_url = "http://127.0.0.1:9/v1"',
        'model = "openai/x"\n[providers.openai]\nbase_url = "http://127.0.0.1:9/v1"\nkey_env = "KEY"',
        'scorer = { name = "rerank", base_url = "http://127.0.0.1:9/v1" }',
    ],
)
def test_an_endpoint_that_a_set_names_needs_trust(tmp_path, top):
    drafted = draft(write_set(tmp_path, top=top))
    assert drafted.needs_trust
    assert "127.0.0.1:9" in drafted.commands[0]


async def test_a_cost_cap_without_a_price_is_refused(tmp_path, store, server):
    with pytest.raises(InputError, match="--max-cost cannot be kept"):
        await create(store, write_set(tmp_path), server, max_cost=1.0)
