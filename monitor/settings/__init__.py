"""Every setting, from flags, then HEADLINE_MONITOR_* variables, then one TOML file. docs/settings.md lists them."""

from monitor.settings.load import load_settings
from monitor.settings.model import FORMATS, PREFIX, Settings
from monitor.settings.tables import Brand, Channel, Cms, Llm, Oidc, Style
from monitor.settings.values import passes_filter

__all__ = [
    "FORMATS",
    "PREFIX",
    "Brand",
    "Channel",
    "Cms",
    "Llm",
    "Oidc",
    "Settings",
    "Style",
    "load_settings",
    "passes_filter",
]
