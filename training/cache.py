"""copycar cache"""

import shutil

from model.console import suggest, table
from model.files import cache_folder, cache_limit_bytes

PARTS = {
    "frames": "decoded frames",
    "zips": "unpacked zips",
    "models": "converted models",
    "rehearsal": "generated roads",
    "signs": "decoded signs",
}


def main(clear: bool = False) -> None:
    """Show what the cache holds. All of it can be made again.

    Args:
        clear: Empty it.
    """
    if clear:
        shutil.rmtree(cache_folder())
    sizes = {
        name: sum(path.stat().st_size for path in cache_folder(part).rglob("*") if path.is_file())
        for part, name in PARTS.items()
    }
    print(table([str(cache_folder()), "MB"], [[n, f"{s / 1e6:,.0f}"] for n, s in sizes.items()]))
    print(f"Frames not in use are dropped beyond {cache_limit_bytes() / 1e9:g} GB.")
    if any(sizes.values()):
        suggest("cache", "--clear")
