"""Which model an external agent is to use, and where."""

from msgspec.structs import replace

from armlab.engine.core.arms import Endpoint, ExternalArm
from armlab.engine.core.errors import InputError
from armlab.engine.models.providers import EMBEDDED, PRESETS, checked_url, gateway_of, headers_of, resolve
from armlab.engine.system import secrets
from armlab.engine.userfiles.settings import load_settings

NO_KEY = "none"  # for a server that wants none, since the agents refuse to start without one


def route_key(route: Endpoint, usual_variable: str) -> str:
    """The key for its `base_url`."""
    variable = route.key_env or (None if route.provider else usual_variable)
    key = secrets.read(variable)
    if key is None and route.key_required:
        cause = f"The model '{route.spec}' needs a key, and {variable} is not set."
        raise InputError(cause, f"Run `export {variable}=...`.")
    return key or NO_KEY


def route_of(arm: ExternalArm, native: tuple[str, ...], vendor: str | None) -> Endpoint:
    """`native` names the providers that the agent reaches by itself, and `vendor` that of a bare name.

    What is left empty is the agent's to choose: the provider of "sonnet", the model, or the address.
    With no `vendor`, the arm's login has an address of its own, whatever the vendors' variables say.
    """
    providers = load_settings().providers | arm.providers
    spec = (arm.model or "").strip()
    provider, slash, name = spec.partition("/")
    if provider == EMBEDDED:
        raise InputError(
            f"The embedded model serves only armlab's own agent, not {arm.agent}.",
            "Name another with --model PROVIDER/NAME, and --base-url for a server of your own.",
        )
    if not slash:
        added_to = vendor in providers and not providers[vendor].base_url
        if vendor and not arm.base_url and (added_to or gateway_of(vendor)):
            table = {vendor: providers[vendor]} if added_to else {}
            return replace(resolve(f"{vendor}/default", None, table), spec=spec, name=spec)
        url = checked_url(arm.base_url) if arm.base_url else None
        return Endpoint(spec=spec, provider="", name=spec, base_url=url)
    is_moved = arm.base_url or provider in providers or (vendor is not None and gateway_of(provider))
    if not is_moved and (provider in native or provider not in PRESETS):
        key_env = PRESETS[provider].key_env if provider in PRESETS else None
        return Endpoint(spec=spec, provider=provider, name=name, key_env=key_env)
    return resolve(spec, arm.base_url, providers)


def header_settings(route: Endpoint) -> tuple[dict[str, str], dict[str, str]]:
    """The variable that holds each header, and those variables' values, so that no file holds a key."""
    headers = headers_of(route)
    variables = {name: f"ARMLAB_HEADER_KEY_{number}" for number, name in enumerate(headers)}
    return variables, {variables[name]: value for name, value in headers.items()}
