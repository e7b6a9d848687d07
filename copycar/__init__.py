"""Teach a car to drive the Udacity simulator. docs/api.md introduces everything here."""

import importlib
from typing import TYPE_CHECKING, Any

from copycar import import_isolation, registry
from copycar.host.errors import InputError as Error

if TYPE_CHECKING:  # for editors and type checkers
    from copycar.api.fitting import batches as batches
    from copycar.api.fitting import fit as fit
    from copycar.api.fitting import save as save
    from copycar.api.models import export as export
    from copycar.api.models import import_model as import_model
    from copycar.api.models import load as load
    from copycar.api.recordings import audit as audit
    from copycar.api.reporting import report as report
    from copycar.api.reporting import video as video
    from copycar.api.running import Scenario as Scenario
    from copycar.api.running import judge_monitors as judge_monitors
    from copycar.api.running import run as run
    from copycar.api.scoring import score as score
    from copycar.api.searching import search as search
    from copycar.api.serving import demo as demo
    from copycar.api.serving import drive as drive
    from copycar.api.simulating import collect as collect
    from copycar.api.simulating import simulate as simulate
    from copycar.api.sweeping import sweep as sweep

# Each is imported on first use, so that `import copycar` costs next to nothing.
_HOMES = {
    "fit": "fitting",
    "batches": "fitting",
    "save": "fitting",
    "sweep": "sweeping",
    "score": "scoring",
    "Scenario": "running",
    "run": "running",
    "judge_monitors": "running",
    "search": "searching",
    "report": "reporting",
    "video": "reporting",
    "drive": "serving",
    "demo": "serving",
    "simulate": "simulating",
    "collect": "simulating",
    "audit": "recordings",
    "load": "models",
    "export": "models",
    "import_model": "models",
}
__all__ = ["Error", "signs", *_HOMES]

registry.register()


def __getattr__(name: str) -> Any:
    with import_isolation.ours():
        if name == "signs":
            return importlib.import_module("copycar.api.signs")
        if name in _HOMES:
            return getattr(importlib.import_module(f"copycar.api.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'copycar' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
