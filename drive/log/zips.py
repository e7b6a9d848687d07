"""A zipped recording, unpacked into the cache."""

import zipfile
import zlib
from functools import partial
from pathlib import Path

from copycar.host import cache
from copycar.host.console import note
from copycar.host.errors import InputError
from copycar.host.files import download_mistake
from copycar.host.folders import MAX_DEPTH

MAX_ZIP_FILES = 2_000_000


def unzipped(archive: Path) -> Path:
    entry = cache.shared().get("zips", cache.stamp(archive), partial(_unpack, archive))
    return entry / archive.stem


def _unpack(archive: Path, folder: Path) -> None:
    with archive.open("rb") as file:
        if mistake := download_mistake(file.read(200)):
            raise InputError(f"{archive} {mistake}")
    (folder / archive.stem).mkdir()  # a recording is named after its folder
    try:
        with zipfile.ZipFile(archive) as files:
            size = sum(member.file_size for member in files.infolist())
            # Pictures hardly compress, so a zip that grows this much holds something else.
            if size > 20 * archive.stat().st_size + 10**9 or len(files.infolist()) > MAX_ZIP_FILES:
                raise InputError(f"{archive} unpacks to far more than pictures would.")
            if any(name.count("/") > MAX_DEPTH for name in files.namelist()):
                raise InputError(f"{archive} holds folders over {MAX_DEPTH} deep, the limit.")
            cache.shared().make_room(size)
            note(f"Unpacking {archive.name} into the cache.")
            files.extractall(folder / archive.stem)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(f"cannot unpack {archive} ({error}). Download it again.") from error
