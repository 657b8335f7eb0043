"""Runs the command line as `python -m lrabstain`."""

from lrabstain.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
