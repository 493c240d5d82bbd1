"""The user's own `config.toml`: defaults that belong to a person, not to a set."""

from pathlib import Path

from msgspec import field

from armlab.engine.core.spec import Keys, PriceSpec, ProviderSpec
from armlab.engine.system.paths import config_dir
from armlab.engine.userfiles.toml_keys import read_keys


class Settings(Keys, frozen=True, kw_only=True):
    model: str | None = None  # for arms that neither the set nor the command line gives one
    base_url: str | None = None  # goes with `model`
    providers: dict[str, ProviderSpec] = field(default_factory=dict)
    prices: dict[str, PriceSpec] = field(default_factory=dict)
    grader: str | None = None  # the name that the user's grades carry
    theme: str | None = None
    keys: dict[str, str] = field(default_factory=dict)  # the lab's action id -> its keys, with commas


def settings_path() -> Path:
    return config_dir() / "config.toml"


def load_settings() -> Settings:
    path = settings_path()
    return read_keys(path, Settings)[0] if path.exists() else Settings()
