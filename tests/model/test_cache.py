import shutil
from types import SimpleNamespace

import pytest

from copycar.host.cache import Cache
from copycar.host.errors import InputError
from tests.commands import copycar


def put(cache, name, size=1000):
    return cache.get("things", name, lambda folder: (folder / "data").write_bytes(bytes(size)))


def held(root):
    return sorted(path.stat().st_size for path in root.glob("things/*/data"))


def test_it_ends_within_its_limit_by_dropping_what_has_gone_longest_unused(tmp_path):
    for name, size in (("a", 1000), ("b", 1010), ("a", 1000), ("c", 1020)):
        cache = Cache(tmp_path, 2500)
        put(cache, name, size)
        cache.close()
    assert held(tmp_path) == [1000, 1020]


def test_what_a_running_command_uses_is_never_dropped(tmp_path):
    ended, running = Cache(tmp_path, 10**6), Cache(tmp_path, 10**6)
    put(ended, "a")
    put(running, "b", 2000)
    ended.close()
    Cache(tmp_path, 10**6).clear()
    assert held(tmp_path) == [2000]
    running.close()
    Cache(tmp_path, 10**6).clear()
    assert held(tmp_path) == []


def test_an_entry_that_lost_bytes_is_made_again(tmp_path):
    cache = Cache(tmp_path, 10**6)
    (put(cache, "a") / "data").write_bytes(bytes(999))
    put(cache, "a")
    assert held(tmp_path) == [1000]


def test_a_failed_entry_leaves_nothing(tmp_path):
    def fail(folder):
        (folder / "data").touch()
        raise OSError(28, "No space left on device")

    cache = Cache(tmp_path, 10**6)
    with pytest.raises(InputError, match=r"No space left.*COPYCAR_CACHE"):
        cache.get("things", "a", fail)
    assert cache.find("things", "a") is None
    assert not list(tmp_path.rglob("data"))


def test_it_leaves_half_a_gigabyte_of_the_disk_free(tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=600_000_000))
    assert Cache(tmp_path, 10**10).make_room(10**9) == 100_000_000


def test_clearing_takes_everything_of_ours_and_spares_the_users_own_files(tmp_path, monkeypatch):
    monkeypatch.setenv("COPYCAR_CACHE", str(tmp_path))
    for folder in (tmp_path / "models", tmp_path / "copycar-cache" / "models"):
        folder.mkdir(parents=True)
        (folder / "x.keras").touch()
    copycar("cache", "--clear")
    assert list(tmp_path.rglob("x.keras")) == [tmp_path / "models" / "x.keras"]
