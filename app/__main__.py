"""`python -m mazemind.app` is the same as the `mazemind` command."""

from mazemind.app.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
