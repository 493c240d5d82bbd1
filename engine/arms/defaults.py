"""Writing out an arm's model, address and limits, from wherever they were given."""

from typing import Any

from msgspec.structs import replace

from armlab.engine.core.arms import DEFAULT_TOOL_BYTES, DEFAULT_TURNS, Endpoint, calls_a_model
from armlab.engine.core.errors import InputError
from armlab.engine.core.loaded_set import RunOptions
from armlab.engine.core.spec import FILE_TOOLS, ArmSpec, SetSpec
from armlab.engine.models.embedded.catalog import describe
from armlab.engine.models.providers import EMBEDDED, is_openai, resolve
from armlab.engine.userfiles.settings import Settings

# Fields of Chat Completions for which Responses has no name.
_CHAT_ONLY = frozenset(
    {
        *("seed", "stop", "n", "frequency_penalty", "presence_penalty", "logit_bias", "logprobs"),
        *("response_format", "prediction", "modalities", "web_search_options"),
    }
)


def _written_for_chat(spec: SetSpec) -> bool:
    """It holds for every arm, since they would otherwise differ in their protocol too."""
    return any(_CHAT_ONLY & arm.extra.keys() for arm in spec.arms.values())


def _provider(model: str | None) -> str:
    return (model or "").partition("/")[0]


def _model_and_url(
    arm: ArmSpec, spec: SetSpec, options: RunOptions, settings: Settings
) -> tuple[str | None, str | None]:
    """The arm's own choice, then the command line's, the set's and the user's settings'."""
    own_model = arm.model if arm.model != spec.model else None
    own_url = arm.base_url if arm.base_url != spec.base_url else None
    model = own_model or options.model or spec.model or (settings.model if calls_a_model(arm) else None)
    url = own_url or options.base_url
    # An address written beside a model belongs to that model's provider.
    for beside, address in ((spec.model, spec.base_url), (settings.model, settings.base_url)):
        if not url and (not beside or _provider(beside) == _provider(model)):
            url = address if calls_a_model(arm) or address is spec.base_url else None
    if calls_a_model(arm) and not model and url:
        fix = "Add --model openai/NAME, with the name that this server knows."
        raise InputError(f"There is an address, {url}, but no model to ask for there.", fix)
    return model, None if _provider(model) == EMBEDDED else url


def with_defaults(
    arm: ArmSpec, spec: SetSpec, options: RunOptions, settings: Settings
) -> tuple[ArmSpec, Endpoint | None]:
    """The arm with every default written out, so that the manifest records them."""
    if arm.pipeline:
        return arm, None
    tools = FILE_TOOLS if arm.tools is None and arm.agent != "command" else arm.tools
    model, url = _model_and_url(arm, spec, options, settings)
    if not calls_a_model(arm):
        return replace(arm, model=model, base_url=url, tools=tools), None
    endpoint = resolve(model or EMBEDDED, url, {**settings.providers, **spec.providers})
    if endpoint.provider == "openai" and is_openai(endpoint.base_url) and _written_for_chat(spec):
        endpoint = replace(endpoint, protocol="chat")
    caps: dict[str, Any] = {"max_turns": DEFAULT_TURNS, "max_tool_bytes": DEFAULT_TOOL_BYTES}
    if endpoint.provider == EMBEDDED:
        info = describe(endpoint.name)
        if info.name != endpoint.name:
            endpoint = replace(endpoint, name=info.name, spec=f"{EMBEDDED}/{info.name}")
        caps = {key: getattr(info, key) or caps.get(key) for key in (*caps, "max_tokens")}
    filled = {key: getattr(arm, key) or value for key, value in caps.items()}
    return replace(arm, model=endpoint.spec, base_url=url, tools=tools, **filled), endpoint
