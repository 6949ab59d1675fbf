"""`semshift cache`: shows or clears the cache."""

import argparse
from collections import Counter

from semshift.runtime.progress import sanitize_terminal_text
from semshift.storage.cache import Cache
from semshift.storage.eviction import LIMIT_VARIABLE, evict_cache_entries, get_cache_limit, list_cache_entries


def run_cache_command(arguments: list[str]) -> None:
    """Run the command with its command-line `arguments`."""
    parser = argparse.ArgumentParser("semshift cache", description="Show the cache's size by kind of entry.")
    parser.add_argument("--clear", action="store_true", help="delete every entry; finished runs do not need them")
    parser.add_argument("--directory", metavar="DIR", help="the cache, if jobs set cache_dir")
    options = parser.parse_args(arguments)
    root, limit = Cache(options.directory).root_directory, get_cache_limit()
    if options.clear:
        print(f"Deleted {evict_cache_entries(root, 0, min_idle_seconds=0) / 1e6:,.1f} MB.")
    byte_counts: Counter[str] = Counter()
    for entry in list_cache_entries(root):
        byte_counts[entry.kind] += entry.byte_count
    for kind, byte_count in byte_counts.most_common():
        print(f"{byte_count / 1e6:12,.1f} MB  {sanitize_terminal_text(kind)}")
    print(f"{root} holds {byte_counts.total() / 1e6:,.1f} MB. The limit is {limit / 1e9:g} GB ({LIMIT_VARIABLE}).")
