"""Looking for an input on which a survivor matters, handing it over as a test, and clearing rewrites.

`survivors.explain` is the entry point. The search itself runs in the project's interpreter: see `falsify.probe.inputs`.
"""
