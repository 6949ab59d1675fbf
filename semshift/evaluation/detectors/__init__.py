"""The paper's baselines. Each module's `METHODS` maps names to functions that score a protocol's test words."""
