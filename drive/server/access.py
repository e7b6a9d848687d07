"""Keep other web sites out: a page anywhere can send requests to a port on this machine."""

import ipaddress
from collections.abc import Callable, Iterable
from urllib.parse import urlsplit

App = Callable[[dict, Callable], Iterable[bytes]]


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def guarded(app: App, loopback: bool) -> App:
    def guard(environ: dict, start_response: Callable) -> Iterable[bytes]:
        if _allowed(environ.get("HTTP_HOST", ""), environ.get("HTTP_ORIGIN"), loopback):
            return app(environ, start_response)
        start_response("403 Forbidden", [("Content-Type", "text/plain"), ("Connection", "close")])
        return [b"Open copycar by its IP address or as localhost, and not from another site.\n"]

    return guard


def _allowed(host: str, origin: str | None, loopback: bool) -> bool:
    if origin is not None and origin != f"http://{host}":
        return False
    if origin is None and not loopback:
        return True  # a simulator may use any name for us, and the dashboard checks its token
    # Any other name could be a site's own, pointed at this machine (DNS rebinding).
    try:
        name = urlsplit(f"//{host}").hostname or ""
        return name == "localhost" or bool(ipaddress.ip_address(name))
    except ValueError:
        return False
