"""How the renderer's loops are compiled.

Numba keeps them beside the source or, where that is read-only, in the user's cache folder. It
notices a change only in a loop's own file.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from numba import njit
from numba.core import event

from copycar.host.console import Advanced, progress

FUNCTIONS = 52  # about as many as Numba compiles, with those of its own that ours call
# The loops allocate nothing, and counting references to their arrays would double their time.
_OPTIONS: dict[str, Any] = {"fastmath": True, "error_model": "numpy", "_nrt": False}
_UNWRAPPED: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}


def compiled(loop: Callable[..., None]) -> Any:
    try:
        return njit(nogil=True, cache=True, **_OPTIONS)(loop)
    except RuntimeError:  # no folder can be written to, so each run has to compile
        return njit(nogil=True, **_OPTIONS)(loop)


def inner(part: Callable[..., Any]) -> Any:
    return njit(forceinline=True, **_UNWRAPPED, **_OPTIONS)(part)


@contextmanager
def progress_shown() -> Iterator[None]:
    """Only if something has to be compiled."""
    with ExitStack() as stack, event.install_listener("numba:compile", _Progress(stack)):
        yield


class _Progress(event.Listener):
    def __init__(self, stack: ExitStack) -> None:
        self._stack, self._done = stack, 0
        self._advanced: Advanced | None = None

    def on_start(self, _: event.Event) -> None:
        if self._advanced is None:
            title = "Compiling the simulator, for its first use"
            self._advanced = self._stack.enter_context(progress(title, FUNCTIONS))

    def on_end(self, _: event.Event) -> None:
        self._done = min(self._done + 1, FUNCTIONS)
        if self._advanced:
            self._advanced(self._done)
