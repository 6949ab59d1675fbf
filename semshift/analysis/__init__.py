"""Read-only queries on a finished run."""
