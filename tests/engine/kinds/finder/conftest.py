import pytest

from tests.support.lab import armlab, model_flags
from tests.support.scripted import ScriptedServer
from tests.support.targets import hunter, write_target


@pytest.fixture
def server():
    with ScriptedServer(hunter) as running:
        yield running


@pytest.fixture
def target(tmp_path):
    return write_target(tmp_path / "target")


@pytest.fixture
def briefs(tmp_path, target, server):
    """Run `armlab briefs` on the target, with each keyword as a brief."""

    def run(*flags, plants=30, seed=1, task_class="bugs", **texts):
        flags = [*flags, *(["--plants", plants] if plants else []), *(["--seed", seed] if seed else [])]
        for name, text in texts.items():
            (tmp_path / f"{name}.md").write_text(text)
            flags += ["--brief", tmp_path / f"{name}.md"]
        usual = ["--repo", target, "--parallel", 4, "--format", "json", *model_flags(server)]
        return armlab("briefs", task_class, *usual, *flags)

    return run


@pytest.fixture
def finder_set(tmp_path, target):
    def write(top="", arms="", **texts):
        for name, text in texts.items():
            (tmp_path / f"{name}.md").write_text(text)
            arms += f'\n[arms.{name}]\nbrief = "{name}.md"\n'
        head = f'kind = "finder"\ncorpus = "target"\nseed = 1\n{top}\n'
        (tmp_path / "set.toml").write_text(f'{head}[finder]\ntask_class = "bugs"\nplants = 30\n{arms}')
        return tmp_path

    return write
