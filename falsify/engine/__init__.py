"""Baselines, scheduling and the cache. `check`, `pin`, `discover` and `compare` are all users of `pool.Engine`."""
