"""Prove that a test catches a break."""
