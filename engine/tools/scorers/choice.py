"""What a set's `scorer` key stands for. Quick, and contacts no host."""

import asyncio
import re

from msgspec.structs import replace

from armlab.engine.core.arms import Endpoint
from armlab.engine.core.errors import InputError
from armlab.engine.core.facts import ScorerFacts
from armlab.engine.core.protocols import Scorer
from armlab.engine.core.spec import ScorerSpec
from armlab.engine.models.embedded.child import fetch_files
from armlab.engine.models.embedded.hub import HubFile
from armlab.engine.models.providers import checked_url, require_key
from armlab.engine.system import secrets
from armlab.engine.workspace.context import RunContext

CROSS_ENCODER = "cross-encoder/ms-marco-MiniLM-L6-v2"
_REVISION = "233902d25c440f23af6f7d6e94d2946bac0bee0a"
_PINNED = (
    HubFile(CROSS_ENCODER, _REVISION, "config.json", 794),
    HubFile(CROSS_ENCODER, _REVISION, "tokenizer.json", 711_396),
    HubFile(
        CROSS_ENCODER,
        _REVISION,
        "model.safetensors",
        90_870_598,
        "821d1aa69520101d6e0737f78a042ae25b19e5cb9160701909d10434f4aeb0ae",
    ),
)
JEV = "jev-1.13.0"
_JEV_URL = "https://api.typesafe.ai/v1"
_JEV_KEY = "TYPESAFE_API_KEY"


def cross_encoder_files(spec: ScorerSpec) -> tuple[HubFile, ...]:
    if spec.model in (None, CROSS_ENCODER):
        return _PINNED
    named = re.fullmatch(r"(\w[\w.-]*/\w[\w.-]*)@([0-9a-f]{40})", spec.model or "")
    if not named:
        raise InputError(
            f"The cross-encoder '{spec.model}' is not pinned.",
            "Write OWNER/NAME@COMMIT, with all 40 digits of the commit on the hub.",
        )
    return tuple(HubFile(named[1], named[2], file.name) for file in _PINNED)


def endpoint_of(spec: ScorerSpec) -> Endpoint | None:
    """None for a scorer that runs on this machine. Reads no key."""
    if spec.name == "jev":
        name, url, key_env = spec.model or JEV, spec.base_url or _JEV_URL, spec.key_env or _JEV_KEY
        if not re.search(r"\d+\.\d+\.\d+", name):
            raise InputError(
                f"The scorer's model '{name}' is an alias that moves.", f"Pin a version, such as {JEV}."
            )
        required = bool(spec.key_env) or not spec.base_url
        return Endpoint(
            spec=name,
            provider="typesafe",
            name=name,
            base_url=checked_url(url).removesuffix("/systemone"),
            key_env=key_env,
            key_required=required,
        )
    if spec.name == "rerank":
        if not spec.base_url:
            raise InputError(
                "The scorer 'rerank' has no base_url.",
                'In the set, write scorer = { name = "rerank", base_url = "URL/v1", model = "NAME" }.',
            )
        return Endpoint(
            spec=spec.model or "rerank",
            provider="",
            name=spec.model or "",
            base_url=checked_url(spec.base_url).removesuffix("/rerank"),
            key_env=spec.key_env,
            key_required=bool(spec.key_env),
        )
    return None


def pin(spec: ScorerSpec) -> ScorerFacts:
    """The scorer, as the manifest records it. Raises InputError for wrong keys."""
    facts = ScorerFacts(name=spec.name, candidates=spec.candidates, top=spec.top)
    if endpoint := endpoint_of(spec):
        return replace(facts, model=endpoint.spec, base_url=endpoint.base_url)
    unused = ("base_url", "key_env", "model") if spec.name == "lexical" else ("base_url", "key_env")
    for key in unused:
        if getattr(spec, key) is not None:
            raise InputError(
                f"The scorer '{spec.name}' takes no `{key}`.", "Remove it, or name another scorer."
            )
    if spec.name == "lexical":
        return facts
    file = cross_encoder_files(spec)[0]
    return replace(facts, model=file.repo, revision=file.revision)


def key_of(spec: ScorerSpec) -> str | None:
    """Raises InputError if the scorer needs a key that is not set."""
    endpoint = endpoint_of(spec)
    if endpoint is None:
        return None
    if endpoint.key_required and not secrets.read(endpoint.key_env):
        raise InputError(
            f"The scorer '{spec.name}' needs a key, and {endpoint.key_env} is not set.",
            f"Run `export {endpoint.key_env}=...`, or try --scorer cross-encoder, which needs none.",
        )
    return require_key(endpoint)


async def open_scorer(context: RunContext, spec: ScorerSpec) -> Scorer | None:
    """None for `lexical`, which keeps the candidates in the order that they came in."""
    if spec.name == "lexical":
        return None
    if endpoint := endpoint_of(spec):
        from armlab.engine.tools.scorers.jev import JevScorer
        from armlab.engine.tools.scorers.rerank import RerankScorer

        remote = JevScorer if spec.name == "jev" else RerankScorer
        scorer = remote(endpoint, key_of(spec))
        context.stack.push_async_callback(scorer.aclose)
        return scorer

    from armlab.engine.tools.scorers.cross_encoder import CrossEncoder

    files = cross_encoder_files(spec)
    paths = await fetch_files(files[0].repo, files, context.progress)
    context.progress(f"Loading {files[0].repo}")
    return await asyncio.to_thread(CrossEncoder, files[0].repo, paths)
