"""The four types of arm. A user's flat keys become one of them here, and nowhere else.

Each is plain data that says all that running it takes, and nothing of any task.
"""

from collections.abc import Mapping
from typing import Any, TypeVar

from msgspec import Struct, structs

from armlab.engine.core.facts import ArmFacts
from armlab.engine.core.spec import (
    FILE_TOOLS,
    ArmSpec,
    McpCall,
    McpSpec,
    Protocol,
    ProviderSpec,
    ScorerSpec,
    SearchSettings,
    SetSpec,
    Step,
)
from armlab.engine.text.strings import paragraphs

DEFAULT_TURNS = 30
DEFAULT_TOOL_BYTES = 50 * 1024
RANKED_SEARCH = "ranked_search"


class Endpoint(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A model, resolved to where and how it is called. It names the key's variable, never the key."""

    spec: str  # PROVIDER/NAME
    provider: str
    name: str
    protocol: Protocol = "chat"
    dialect: str = ""
    base_url: str | None = None  # None for the embedded model, which gets a port when it starts
    key_env: str | None = None
    key_required: bool = False
    headers: tuple[tuple[str, str], ...] = ()  # as written, with each ${VARIABLE} still in it


class BaseArm(Struct, frozen=True, kw_only=True, tag_field="type"):
    """A field with the name of a key of set.toml holds that key."""

    name: str = ""
    facts: ArmFacts = ArmFacts()
    folder: str = ""  # the set's, for the paths in its commands
    originals: tuple[str, ...] = ()  # the folders of the set's corpora, which it must not be pointed at
    model: str | None = None
    endpoint: Endpoint | None = None  # if armlab itself calls the model
    prompt_prefix: str = ""
    tools: tuple[str, ...] = FILE_TOOLS
    max_tool_bytes: int = DEFAULT_TOOL_BYTES
    scorer: ScorerSpec = ScorerSpec()
    mcp: dict[str, McpSpec] = {}
    files: dict[str, str] = {}
    home: dict[str, str] = {}
    remove: tuple[str, ...] = ()
    setup: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()
    env: tuple[str, ...] = ()

    @property
    def actor(self) -> "BaseArm":
        """What does the work: the arm itself, or a hunter's agent."""
        return self

    @property
    def model_label(self) -> str:
        """The model, or else the agent that chooses one. Empty if none is called."""
        return self.model or ""

    @property
    def shows_its_work(self) -> bool:
        """Whether its turns and tool calls can be seen."""
        return True

    @property
    def ranks(self) -> bool:
        """Whether it uses its scorer."""
        return RANKED_SEARCH in self.tools

    @property
    def command_words(self) -> tuple[str, ...]:
        """Every word that its programs are started with, their variables included."""
        servers = [(server.command or "", *server.args, *server.env) for server in self.mcp.values()]
        return (*self.setup, *self.env, *(word for words in servers for word in words))


class ModelArm(BaseArm, frozen=True, kw_only=True):
    base_url: str | None = None
    system: str | None = None
    append_system: str | None = None
    temperature: float | None = None
    thinking: bool | None = None
    max_tokens: int | None = None
    extra: dict[str, Any] = {}

    @property
    def system_prompt(self) -> str:
        return paragraphs(self.system, self.append_system)


class AgentArm(ModelArm, frozen=True, kw_only=True, tag="agent"):
    """armlab's own agent."""

    max_turns: int = DEFAULT_TURNS
    context_files: bool = False
    shell: bool = False
    write: bool = False


class ExternalArm(ModelArm, frozen=True, kw_only=True, tag="external"):
    agent: str
    max_turns: int | None = None
    command: tuple[str, ...] = ()
    args: tuple[str, ...] = ()
    extensions: tuple[str, ...] = ()
    shell: bool = False
    write: bool = False
    forbid: tuple[str, ...] = ()
    block: tuple[str, ...] = ()
    providers: dict[str, ProviderSpec] = {}
    servers_by_arm: dict[str, tuple[McpSpec, ...]] = {}  # every arm's, since it must not run the others'

    @property
    def model_label(self) -> str:
        return self.model or self.agent

    @property
    def shows_its_work(self) -> bool:
        """A bare command prints only its answer."""
        return self.agent != "command"

    @property
    def command_words(self) -> tuple[str, ...]:
        return (*super().command_words, *self.command, *self.args, *self.extensions)


class PipelineArm(BaseArm, frozen=True, kw_only=True, tag="pipeline"):
    pipeline: str
    top_k: int
    encoding: str
    patterns: bool
    command: tuple[str, ...] = ()
    args: tuple[str, ...] = ()
    search: McpCall | None = None
    fetch: McpCall | None = None

    @property
    def ranks(self) -> bool:
        return self.pipeline == RANKED_SEARCH

    @property
    def command_words(self) -> tuple[str, ...]:
        return (*super().command_words, *self.command, *self.args)


class HunterArm(BaseArm, frozen=True, kw_only=True, tag="hunter"):
    agent: AgentArm | ExternalArm
    brief: str = ""
    steps: tuple[Step, ...] = ()

    @property
    def actor(self) -> AgentArm | ExternalArm:
        return self.agent

    @property
    def model_label(self) -> str:
        return self.agent.model_label


ResolvedArm = AgentArm | ExternalArm | PipelineArm | HunterArm
A = TypeVar("A", bound=BaseArm)


def calls_a_model(keys: ArmSpec) -> bool:
    """Whether armlab's own agent would do the work, and so needs an endpoint."""
    return keys.pipeline is None and keys.agent is None


def _filled(arm_type: type[A], values: Mapping[str, Any]) -> A:
    return arm_type(**{key: values[key] for key in arm_type.__struct_fields__ if key in values})


def resolve_arm(name: str, spec: SetSpec, **found: Any) -> ResolvedArm:
    """`found` gives the fields that are no key of the set, such as `endpoint` and `facts`."""
    keys = spec.arms[name]
    values = {key: value for key, value in structs.asdict(keys).items() if value is not None}
    values |= found
    values["name"] = name
    values["originals"] = tuple(corpus.path for corpus in spec.corpora.values() if corpus.path)
    if keys.pipeline:
        search = structs.asdict(SearchSettings()) | spec.settings
        return _filled(PipelineArm, search | values | {"tools": ()})
    agent: AgentArm | ExternalArm
    if keys.agent:
        servers = {other: tuple(arm.mcp.values()) for other, arm in spec.arms.items()}
        agent = _filled(ExternalArm, values | {"providers": spec.providers, "servers_by_arm": servers})
    else:
        agent = _filled(AgentArm, values)
    if keys.brief is None and not keys.steps:
        return agent
    return _filled(HunterArm, values | {"agent": agent})
