"""The search for an input on which two versions of a file differ. It runs in the project's interpreter.

`recording` notes the calls that the tests make. After the last test, `session` forks into a `sandbox`. There `seeds`
turns those calls into trees of `values`, `search` varies them and runs each under both `versions`, and `writing`
spells a difference as code. `falsify.inputs` gives the orders and reads the answers.
"""
