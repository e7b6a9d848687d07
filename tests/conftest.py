import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """Tests, and the commands they start, never touch the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("COPYCAR_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def real_data():
    """real_data("lake-test") is that path under $COPYCAR_DATA, or skips the test."""
    root = Path(os.environ.get("COPYCAR_DATA", Path(__file__).parents[2] / "shared" / "data"))

    def find(name):
        if not (root / name).exists():
            pytest.skip(f"real data is absent: {name}")
        return root / name

    return find
