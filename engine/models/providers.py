"""From a model's `PROVIDER/NAME` to where and how it is called."""

import ipaddress
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from urllib.parse import urlsplit

from msgspec import structs, to_builtins

from armlab.engine.core.arms import Endpoint
from armlab.engine.core.errors import InputError
from armlab.engine.core.spec import ProviderSpec
from armlab.engine.system import secrets
from armlab.engine.system.headers import expand_headers
from armlab.engine.text.strings import one_line, suggest

EMBEDDED = "local"
PRESETS = {
    "openai": ProviderSpec(base_url="https://api.openai.com/v1", key_env="OPENAI_API_KEY"),
    "openai-responses": ProviderSpec(
        base_url="https://api.openai.com/v1", protocol="responses", key_env="OPENAI_API_KEY", dialect="openai"
    ),
    "openai-chat": ProviderSpec(
        base_url="https://api.openai.com/v1", key_env="OPENAI_API_KEY", dialect="openai"
    ),
    "anthropic": ProviderSpec(
        base_url="https://api.anthropic.com/v1", protocol="messages", key_env="ANTHROPIC_API_KEY"
    ),
    "zai": ProviderSpec(base_url="https://api.z.ai/api/paas/v4", key_env="ZAI_API_KEY"),
    "openrouter": ProviderSpec(base_url="https://openrouter.ai/api/v1", key_env="OPENROUTER_API_KEY"),
    "gemini": ProviderSpec(
        base_url="https://generativelanguage.googleapis.com/v1beta/openai", key_env="GEMINI_API_KEY"
    ),
    "deepseek": ProviderSpec(base_url="https://api.deepseek.com/v1", key_env="DEEPSEEK_API_KEY"),
    "ollama": ProviderSpec(base_url="http://localhost:11434/v1", key_env="OLLAMA_API_KEY"),
    "lmstudio": ProviderSpec(base_url="http://localhost:1234/v1", key_env="LMSTUDIO_API_KEY"),
    "vllm": ProviderSpec(base_url="http://localhost:8000/v1", key_env="VLLM_API_KEY"),
    "llamacpp": ProviderSpec(base_url="http://localhost:8080/v1", key_env="LLAMA_API_KEY"),
}
# The variables with which the vendors' own clients are sent to a gateway.
URL_VARIABLES = {
    "anthropic": "ANTHROPIC_BASE_URL",
    **dict.fromkeys(("openai", "openai-responses", "openai-chat"), "OPENAI_BASE_URL"),
}
BEARER_TOKEN = "ANTHROPIC_AUTH_TOKEN"
_ROUTES = ("/chat/completions", "/messages", "/responses")


def resolve(spec: str, base_url: str | None, providers: Mapping[str, ProviderSpec]) -> Endpoint:
    """Contacts nothing. With a `base_url`, an unknown provider speaks Chat Completions."""
    spec = spec.strip()
    if not spec or not spec.isprintable():
        raise InputError(f"'{one_line(spec)}' is not a model.", "Write PROVIDER/NAME, or 'local'.")
    provider, slash, name = spec.partition("/")
    if provider == EMBEDDED:
        if base_url:
            raise InputError(
                f"A base URL was given, but '{spec}' is the embedded model, which armlab serves itself.",
                "Name the server's model, as in --model openai/NAME, or leave the base URL out.",
            )
        return Endpoint(spec=spec, provider=provider, name=name, dialect="llamacpp")
    known = {**PRESETS, **providers}
    if base_url and not slash and provider not in known:
        return Endpoint(spec=spec, provider="", name=spec, base_url=checked_url(base_url))
    if not name or not provider:
        example = f"{spec.strip('/')}/NAME" if provider in known else f"openai/{spec.strip('/')}"
        raise InputError(f"The model '{spec}' is not PROVIDER/NAME.", f"Write it as in '{example}'.")
    if provider not in known:
        if base_url:
            return Endpoint(spec=spec, provider=provider, name=name, base_url=checked_url(base_url))
        raise InputError(
            f"Unknown provider '{provider}' in the model '{spec}'.",
            f"{suggest(provider, [EMBEDDED, *known])} For any other, give --base-url or a [providers] table.",
        )
    chosen = known[provider]
    is_preset = provider not in providers or not chosen.base_url
    if not chosen.base_url:
        chosen = _over_preset(provider, chosen)
    gateway = gateway_of(provider) if is_preset else None
    url = checked_url(base_url or gateway or chosen.base_url)
    checks_keys = not (base_url or gateway) and (not is_preset or not is_loopback(url))
    protocol, key_env = chosen.protocol, chosen.key_env
    if is_preset and provider == "openai" and is_openai(url):
        protocol = "responses"  # Its newer models refuse tools on Chat Completions while they reason.
    if is_preset and key_env == "ANTHROPIC_API_KEY" and _takes_bearer_token(url, gateway):
        key_env = BEARER_TOKEN
    return Endpoint(
        spec=spec,
        provider=provider,
        name=name,
        protocol=protocol,
        dialect=_dialect(provider, chosen),
        base_url=url,
        key_env=key_env,
        key_required=bool(key_env) and checks_keys,
        headers=tuple(chosen.headers.items()),
    )


def _over_preset(provider: str, table: ProviderSpec) -> ProviderSpec:
    if provider not in PRESETS:
        raise InputError(f"The provider '{provider}' has no `base_url`.", "Give it in its [providers] table.")
    return structs.replace(PRESETS[provider], **to_builtins(table))  # the keys that are not at their defaults


def gateway_of(provider: str) -> str | None:
    """The base URL that the vendor's own variable gives, if that is set."""
    variable = URL_VARIABLES.get(provider, "")
    written = os.environ.get(variable, "").strip()
    if not written:
        return None
    try:
        url = checked_url(written)
    except InputError as error:
        raise InputError(f"{variable} cannot be used. {error}") from None
    if provider == "anthropic" and not url.endswith("/v1"):  # Its clients add that themselves.
        url += "/v1"
    return None if url == PRESETS[provider].base_url else url


def is_gateway(endpoint: Endpoint) -> bool:
    """Whether it is at the address that the vendor's own variable gives."""
    with suppress(InputError):
        return bool(endpoint.base_url) and endpoint.base_url == gateway_of(endpoint.provider)
    return False


def _takes_bearer_token(url: str, gateway: str | None) -> bool:
    """The token was issued for the address beside it in the environment, and goes to no other."""
    if not secrets.read(BEARER_TOKEN):
        return False
    if gateway:
        return urlsplit(url).netloc == urlsplit(gateway).netloc
    return url == PRESETS["anthropic"].base_url and not secrets.read("ANTHROPIC_API_KEY")


def is_openai(url: str | None) -> bool:
    """OpenAI's own address, or one of its regions'."""
    return f".{urlsplit(url or '').hostname}".endswith(".api.openai.com")


def _dialect(provider: str, chosen: ProviderSpec) -> str:
    if chosen.dialect is not None and chosen.dialect not in PRESETS:
        raise InputError(
            f"The provider '{provider}' has the unknown dialect '{chosen.dialect}'.",
            suggest(chosen.dialect, PRESETS),
        )
    preset = chosen.dialect or provider
    return PRESETS[preset].dialect or preset if preset in PRESETS else ""


def checked_url(url: str) -> str:
    """A base URL without its last slash, or the route that people paste along with it."""
    url = url.strip()
    try:
        parts = urlsplit(url)
        (parts.hostname or "").encode("idna")
        valid = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        valid = False
    if re.search(r"//[^/]*@|[?&][\w-]*(key|token|secret)=", url, re.IGNORECASE):
        raise InputError(
            "The base URL holds a password or a key, which would be stored with the run.",
            "Put the key in a variable, and name that as `key_env` in a [providers] table.",
        )
    if not valid or not url.isprintable() or " " in url:
        raise InputError(
            f"'{one_line(url)}' is not a base URL.",
            "Give it up to and including /v1, as in http://localhost:8000/v1.",
        )
    path = parts.path.rstrip("/")
    for route in _ROUTES:
        path = path.removesuffix(route)
    return parts._replace(path=path, fragment="").geturl()


def is_loopback(url: str) -> bool:
    host = ""
    try:
        host = urlsplit(url).hostname or ""
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def headers_of(endpoint: Endpoint) -> dict[str, str]:
    return expand_headers(dict(endpoint.headers), f"The provider '{endpoint.provider}'")


def require_key(endpoint: Endpoint) -> str | None:
    """The endpoint's key, or None where it may go without. Its headers' variables must be set too."""
    headers_of(endpoint)
    key = secrets.read(endpoint.key_env)
    if key is None and endpoint.key_required:
        raise InputError(
            f"The model '{endpoint.spec}' needs a key, and {endpoint.key_env} is not set.",
            f"Run `export {endpoint.key_env}=...`, or try --model local, which needs none.",
        )
    if key and not (key.isascii() and key.isprintable()):
        raise InputError(
            f"{endpoint.key_env} holds a line break or another character that no key has.",
            "Copy the key again.",
        )
    return key
