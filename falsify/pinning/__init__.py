"""Turning an edit into a spec: anchoring it, finding its suite, deriving its claim and saving it."""
