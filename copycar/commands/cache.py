"""copycar cache"""

from copycar.host.console import table
from copycar.terminal import suggest

KINDS = {
    "frames": "decoded frames",
    "zips": "unpacked zips",
    "models": "converted models",
    "roads": "generated roads",
    "labels": "road labels",
    "signs": "decoded signs",
    "scenes": "decoded street photos",
}


def main(clear: bool = False) -> None:
    """Show what the cache holds. All of it can be made again.

    Args:
        clear: Empty it, but for what a running command is using.
    """
    from copycar.host.cache import shared

    cache = shared()
    if clear:
        cache.clear()
    sizes = cache.bytes_by_kind()
    rows = [[name, f"{sizes[kind] / 1e6:,.0f}"] for kind, name in KINDS.items()]
    print(table([str(cache.root), "MB"], [*rows, ["limit", f"{cache.limit_bytes / 1e6:,.0f}"]]))
    if sizes.total() and not clear:
        suggest("cache", "--clear")
