"""The manual's commands are ones that copycar takes, and its links lead somewhere."""

import functools
import re
import shlex
from pathlib import Path

import pytest

from copycar.commands import cli

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), ROOT / "benchmarks" / "README.md"]


def shown_commands():
    for page in PAGES:
        for line in re.findall(r"^ {4,}(\S.*)$", page.read_text(encoding="utf-8"), re.MULTILINE):
            for command in line.replace("python -m training.fit", "copycar fit").split(" && "):
                if command.startswith("copycar "):
                    yield command


@pytest.mark.parametrize("command", sorted(set(shown_commands())))
def test_a_shown_command_parses(command):
    words = shlex.split(command, comments=True)[1:]
    depth = 2 if words[0] == "signs" else 1
    name = " ".join(words[:depth])
    main = cli.named(name)
    with pytest.raises(SystemExit, match="77"):
        cli.run(functools.wraps(main)(lambda *_, **__: 77), name, words[depth:])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_links_lead_to_a_file_and_a_heading(page):
    for target, anchor in re.findall(r"]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)$", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
