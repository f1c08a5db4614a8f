"""Find and clean the radio pulses of cosmic-ray air showers with NuRadioReco."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from radiocnn_modules.framework.detector import load_detector
    from radiocnn_modules.framework.results import get_results

__all__ = ["get_results", "load_detector"]

# Loaded on first use: NuRadioReco takes seconds to import, and ``radiocnn --help`` must not wait for it.
_HOMES = {"get_results": "framework.results", "load_detector": "framework.detector"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
