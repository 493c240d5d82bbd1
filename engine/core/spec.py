"""The keys of `set.toml`. Users write these names and manifests store them, so they only ever grow."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from armlab.engine.core.limits import PARALLEL
from armlab.engine.text.strings import paragraphs

DEFAULT_KIND = "qa"
LEAST_MARGIN = 0.01  # points
EVERY_SERVER = "*"  # in place of a name under `mcp`: all those of a `file`
FILE_TOOLS = ("read", "grep", "find", "ls")
GUIDES = ("AGENTS.md", "CLAUDE.md")  # armlab's own agent reads the first that there is
_SECRET_HEADERS = ("auth", "authorization", "key", "token", "secret", "password", "cookie")

Count = Annotated[int, Meta(ge=1)]
Seconds = Annotated[float, Meta(gt=0, le=7 * 86400)]
Dollars = Annotated[float, Meta(ge=0)]
Protocol = Literal["chat", "messages", "responses"]


class Keys(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """A table that users write: an unknown key is an error."""


class CorpusSpec(Keys, frozen=True, kw_only=True):
    """Exactly one of `path`, `git` and `pypi`. `corpus = "x"` is short for `{ path = "x" }`."""

    path: str | None = None
    git: str | None = None
    rev: str | None = None
    pypi: str | None = None
    sha256: str | None = None
    include: tuple[str, ...] = ()  # gitignore patterns of ignored files to take all the same
    exclude: tuple[str, ...] = ()


class ProviderSpec(Keys, frozen=True, kw_only=True):
    base_url: str = ""  # left out, the table adds `headers` to the preset of its name
    protocol: Protocol = "chat"
    key_env: str | None = None
    dialect: str | None = None  # the preset whose request fields it shares, such as how thinking is set
    headers: dict[str, str] = {}  # a value may hold ${VARIABLE}

    def __post_init__(self) -> None:
        if not self.base_url and not self.headers:
            raise ValueError("The key 'base_url' is missing. Add it")
        for name, value in self.headers.items():
            if "${" not in value and name.lower().endswith(_SECRET_HEADERS):
                raise ValueError(
                    f"The header '{name}' holds a key, which would be stored with the run. "
                    "Put the key in a variable, and write ${VARIABLE} in its place"
                )


class PriceSpec(Keys, frozen=True, kw_only=True):
    """US dollars for a million tokens."""

    input: Dollars
    output: Dollars
    cache_read: Dollars | None = None
    cache_write: Dollars | None = None


class ScorerSpec(Keys, frozen=True, kw_only=True):
    """`scorer = "x"` is short for `{ name = "x" }`."""

    name: Literal["lexical", "cross-encoder", "rerank", "jev"] = "lexical"
    model: str | None = None
    base_url: str | None = None
    key_env: str | None = None
    candidates: Annotated[int, Meta(ge=1, le=64)] = 64
    top: Count = 5


class Warmup(Keys, frozen=True, kw_only=True):
    """A call to a server that has just started. `warmup = "x"` is short for `{ tool = "x" }`."""

    tool: str
    arguments: dict[str, Any] = {}


class McpSpec(Keys, frozen=True, kw_only=True):
    """Exactly one of `command`, `url` and `file`. A set's `file` is replaced by what it holds."""

    command: str | None = None
    args: tuple[str, ...] = ()
    url: str | None = None
    key_env: str | None = None  # sent to `url` as a bearer token
    env: tuple[str, ...] = ()  # NAME passes a variable on; NAME=value sets one
    tools: tuple[str, ...] | None = None  # None offers them all
    prefix: str = ""  # put before each tool's name, to settle a clash
    shared: bool = False  # one server for all of the arm's sessions
    timeout: Seconds = 60
    file: str | None = None  # a .mcp.json
    cwd: str = ""  # of `command`, from the copy of the corpus
    expand: bool = False  # whether ${NAME} is filled in in `command`, `args`, `cwd` and `env` too
    headers: dict[str, str] = {}
    transport: Literal["http", "sse"] = "http"
    warmup: Warmup | None = None
    own_name: bool = False  # an agent sees it under the name that it gives itself


class McpCall(Keys, frozen=True, kw_only=True):
    """One stage of a pipeline made of MCP tools."""

    tool: str
    arguments: dict[str, Any] = {}
    pick: str | None = None  # for `search`: a pattern that finds each hit in the reply


class Step(Keys, frozen=True, kw_only=True):
    """One brief in a candidate made of several."""

    name: str
    brief: str
    after: tuple[str, ...] = ()


class ModelKeys(Keys, frozen=True, kw_only=True):
    """Keys allowed on an arm, and at the top of the set for every arm."""

    model: str | None = None
    base_url: str | None = None
    system: str | None = None
    append_system: str | None = None
    prompt_prefix: str | None = None
    temperature: Annotated[float, Meta(ge=0)] | None = None
    thinking: bool | None = None
    max_tokens: Count | None = None
    max_turns: Count | None = None
    max_tool_bytes: Annotated[int, Meta(ge=256)] | None = None
    extra: dict[str, Any] = {}
    context_files: bool | None = None  # whether armlab's own agent reads AGENTS.md, else CLAUDE.md
    scorer: ScorerSpec | None = None
    agent: str | None = None  # claude, pi, codex or command; None is armlab's own
    env: tuple[str, ...] = ()  # for the arm's commands: NAME passes a variable on; NAME=value sets one


class ArmSpec(ModelKeys, frozen=True, kw_only=True):
    """In a `LoadedSet` or a manifest, the set's top-level keys are already folded in."""

    description: str = ""
    tools: tuple[str, ...] | None = None  # None is the four file tools
    mcp: dict[str, McpSpec] = {}

    # The arm's copy of the corpus and its home.
    files: dict[str, str] = {}  # path in the corpus -> file or folder, relative to the set
    home: dict[str, str] = {}  # path in the home -> likewise
    remove: tuple[str, ...] = ()  # gitignore patterns
    setup: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()  # further files and folders whose contents define it

    # External agents.
    command: tuple[str, ...] = ()  # also the program of `pipeline = "command"`
    args: tuple[str, ...] = ()
    extensions: tuple[str, ...] = ()
    shell: bool = False
    write: bool | None = None  # None is false, unless the set's kind has its arms edit
    forbid: tuple[str, ...] = ()
    block: tuple[str, ...] = ()

    # Pipelines.
    pipeline: str | None = None
    top_k: Count | None = None
    search: McpCall | None = None
    fetch: McpCall | None = None

    # Hunters. A set names a brief's file; a manifest holds its text.
    brief: str | None = None
    steps: tuple[Step, ...] = ()

    @property
    def system_prompt(self) -> str:
        return paragraphs(self.system, self.append_system)


class SearchSettings(Keys, frozen=True, kw_only=True):
    """What pipelines take from the table of the set's kind."""

    patterns: bool = False  # queries are regular expressions, not literal text
    encoding: str = "cl100k_base"
    top_k: Count = 5


class SetKeys(ModelKeys, frozen=True, kw_only=True):
    """The top of set.toml, less the table of its kind."""

    kind: str = DEFAULT_KIND
    description: str = ""
    corpus: CorpusSpec | None = None
    corpora: dict[str, CorpusSpec] = {}
    tasks: str | None = None
    models: tuple[str, ...] = ()  # every arm runs once for each
    repetitions: Count = 1
    parallel: Annotated[int, Meta(ge=1, le=PARALLEL)] = 1
    deadline: Seconds = 300
    seed: int | None = None
    primary: str | None = None  # the one metric that gets a confirmatory verdict
    judge: str | None = None  # a model or an agent that rules on answers as they finish
    stop_early: bool = False
    margin: Annotated[float, Meta(ge=LEAST_MARGIN, lt=100)] | None = None  # the loss that would matter
    sandbox: Literal["auto", "required", "off"] | None = None  # None is the kind's choice
    labels: tuple[str, ...] = ()  # caveats that travel with every figure
    limits: tuple[str, ...] = ()  # what the set cannot show, for the end of the report
    marks: tuple[str, ...] | None = None  # what graders may flag in an answer
    ranking_set: str | None = None  # whose latest run is shown beside this set's results
    providers: dict[str, ProviderSpec] = {}
    prices: dict[str, PriceSpec] = {}
    arms: dict[str, ArmSpec] = {}


class SetSpec(SetKeys, frozen=True, kw_only=True):
    settings: dict[str, Any] = {}  # the kind's own table, which files and stores keep under the kind's name
