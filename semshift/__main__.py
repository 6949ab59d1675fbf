"""The entry point of `python -m semshift`."""

from semshift.cli.main import main

if __name__ == "__main__":
    main()
