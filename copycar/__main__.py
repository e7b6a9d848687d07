"""The `copycar` script, also `python -m copycar`."""

from copycar.import_isolation import ours


def main(*first_words: str) -> None:
    with ours():
        from copycar.commands import cli

        cli.main(*first_words)


if __name__ == "__main__":
    main()
