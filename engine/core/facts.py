"""What is found out about an arm when its run is made: versions, tool lists and hashes."""

from msgspec import Struct

from armlab.engine.core.messages import ToolSpec

Hashes = dict[str, str]  # the SHA-256 of a program and of the files that it is given, by name


class _Facts(Struct, frozen=True, kw_only=True, omit_defaults=True):
    pass


class SetupFacts(_Facts, frozen=True, kw_only=True):
    seconds: float
    sha256: Hashes
    guides: Hashes = {}  # those that it wrote or changed
    only_guides: bool = False  # it wrote no other file in the corpus or the home


class AgentFacts(_Facts, frozen=True, kw_only=True):
    name: str
    variables: tuple[str, ...]
    sha256: Hashes
    version: str = ""
    build: str = ""
    tools: tuple[str, ...]  # its own, in armlab's words
    gateway: str | None = None  # the base URL, if a vendor's variable gave it


class EmbeddedFacts(_Facts, frozen=True, kw_only=True):
    title: str
    revision: str | None
    quantization: str | None


class ScorerFacts(_Facts, frozen=True, kw_only=True):
    name: str
    candidates: int
    top: int
    model: str | None = None  # the name that its usage and price go under
    base_url: str | None = None
    revision: str | None = None


class McpFacts(_Facts, frozen=True, kw_only=True):
    name: str
    version: str
    protocol: str
    tools: tuple[str, ...]  # as the model is offered them
    all_tools: tuple[str, ...]
    schemas_sha256: str
    schema_tokens: int
    sha256: Hashes


class ArmFacts(_Facts, frozen=True, kw_only=True):
    setup: dict[str, SetupFacts] = {}  # by corpus
    agent: AgentFacts | None = None
    embedded: EmbeddedFacts | None = None
    functions: tuple[ToolSpec, ...] = ()
    scorer: ScorerFacts | None = None
    mcp: dict[str, McpFacts] = {}  # by the server's name in the set
    sources: Hashes = {}  # the files that define it, by their paths from the set's folder
    # Of a pipeline: rg's version, a command's hashes, and what a function is given.
    version: str = ""
    sha256: Hashes = {}
    parameters: tuple[str, ...] = ()
