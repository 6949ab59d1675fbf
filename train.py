"""The same as `semshift train`."""

import sys

from semshift.cli.main import main

if __name__ == "__main__":
    main(["train", *sys.argv[1:]])
