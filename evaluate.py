"""The same as `semshift evaluate`."""

import sys

from semshift.cli.main import main

if __name__ == "__main__":
    main(["evaluate", *sys.argv[1:]])
