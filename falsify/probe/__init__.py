"""What runs inside the project's interpreter. It may import only the standard library and pytest.

Each worker gets a copy under the name `_falsify_probe`, so these modules import each other relatively. `boot` and what
it imports start in every Python process of a run, and import nothing that Python has not loaded by then: a test may
check which modules its child has.
"""
