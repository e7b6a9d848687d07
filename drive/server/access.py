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
        host, origin = environ.get("HTTP_HOST", ""), environ.get("HTTP_ORIGIN")
        if _allowed(host, origin, loopback) and not _loaded_by_another_site(environ):
            return app(environ, start_response)
        start_response("403 Forbidden", [("Content-Type", "text/plain"), ("Connection", "close")])
        return [b"Open copycar by its IP address or as localhost, and not from another site.\n"]

    return guard


def _loaded_by_another_site(environ: dict) -> bool:
    """An image, a script, a frame or a link comes with no Origin. A link may open the page."""
    path = environ.get("PATH_INFO", "")
    if site := environ.get("HTTP_SEC_FETCH_SITE"):
        link = path == "/" and environ.get("HTTP_SEC_FETCH_DEST") == "document"
        return site not in ("same-origin", "none") and not link
    # Browsers send that header only to loopback, and our own page never polls as a car.
    browser = environ.get("HTTP_USER_AGENT", "").startswith("Mozilla/")
    return browser and path.startswith("/socket.io") and "HTTP_UPGRADE" not in environ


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
