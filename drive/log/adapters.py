"""Which adapter reads a log."""

from itertools import chain, islice
from pathlib import Path

from drive.log import tub, tub_files
from drive.log.layout import Log
from drive.log.udacity import cells, forks, parser
from drive.log.udacity.schema import TITLE_LINES


def read_log(log: Path) -> Log:
    if tub_files.owns(log):
        return tub.read(log)
    lines = cells.lines(log)
    top = list(islice(lines, TITLE_LINES))
    for at, line in enumerate(top):
        if table := forks.table_of(line.text):
            return forks.read_table(log, chain(top[at:], lines), table)
    return forks.of_recorder(parser.parse(log, chain(top, lines)), log)
