"""Which model an external agent is to use, and where."""

from armlab.engine.core.arms import Endpoint, ExternalArm
from armlab.engine.core.errors import InputError
from armlab.engine.models.providers import EMBEDDED, PRESETS, checked_url, resolve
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


def route_of(arm: ExternalArm, native: tuple[str, ...]) -> Endpoint:
    """`native` names the providers that the agent reaches by itself.

    What is left empty is the agent's to choose: the provider of "sonnet", the model, or the address.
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
        url = checked_url(arm.base_url) if arm.base_url else None
        return Endpoint(spec=spec, provider="", name=spec, base_url=url)
    if not arm.base_url and provider not in providers and (provider in native or provider not in PRESETS):
        key_env = PRESETS[provider].key_env if provider in PRESETS else None
        return Endpoint(spec=spec, provider=provider, name=name, key_env=key_env)
    return resolve(spec, arm.base_url, providers)
