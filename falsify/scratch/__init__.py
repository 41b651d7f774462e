"""The copies of the project in which tests run, and the guard over the user's own files.

`listing` says what to copy, and `snapshot` copies it once. Each worker has a `tree`, cloned from the snapshot and reset
before each run. `layers` keeps a build's outputs across resets. `guard` and `outside` protect all else.
"""
