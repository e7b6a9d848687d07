"""eventlet, imported without its deprecation notice and its slow DNS library."""

import os
import warnings

os.environ.setdefault("EVENTLET_NO_GREENDNS", "yes")

with warnings.catch_warnings(action="ignore"):
    import eventlet
    import eventlet.corolocal
    import eventlet.tpool
    import eventlet.websocket
    import eventlet.wsgi

__all__ = ["eventlet"]
