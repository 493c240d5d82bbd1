"""Which model an external agent is to use, and where."""

from dataclasses import dataclass

from armlab.engine.core.arms import ExternalArm
from armlab.engine.core.errors import InputError
from armlab.engine.core.spec import Protocol
from armlab.engine.models.providers import EMBEDDED, PRESETS, checked_url, resolve
from armlab.engine.system import secrets
from armlab.engine.userfiles.settings import load_settings

NO_KEY = "none"  # for a server that wants none, since the agents refuse to start without one


@dataclass(frozen=True)
class Route:
    provider: str = ""  # empty when the model is named as the agent itself would, such as "sonnet"
    name: str = ""  # empty for the agent's default
    url: str | None = None  # None leaves the address, and the way to log in, to the agent
    protocol: Protocol | None = None
    key_env: str | None = None
    key_required: bool = False

    def key(self, usual_variable: str) -> str:
        """For `url`."""
        variable = self.key_env or (None if self.provider else usual_variable)
        key = secrets.read(variable) if variable else None
        if key is None and self.key_required:
            cause = f"The model '{self.provider}/{self.name}' needs a key, and {variable} is not set."
            raise InputError(cause, f"Run `export {variable}=...`.")
        return key or NO_KEY


def route_of(arm: ExternalArm, native: tuple[str, ...]) -> Route:
    """`native` names the providers that the agent reaches by itself."""
    providers = load_settings().providers | arm.providers
    provider, slash, name = (arm.model or "").strip().partition("/")
    if provider == EMBEDDED:
        raise InputError(
            f"The embedded model serves only armlab's own agent, not {arm.agent}.",
            "Name another with --model PROVIDER/NAME, and --base-url for a server of your own.",
        )
    if not slash:
        return Route(name=provider, url=checked_url(arm.base_url) if arm.base_url else None)
    if not arm.base_url and provider not in providers and (provider in native or provider not in PRESETS):
        return Route(provider, name, key_env=PRESETS[provider].key_env if provider in PRESETS else None)
    endpoint = resolve(arm.model or "", arm.base_url, providers)
    return Route(
        provider, name, endpoint.base_url, endpoint.protocol, endpoint.key_env, endpoint.key_required
    )
