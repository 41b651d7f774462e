"""Splits a model's reply into its reasoning and its answer."""
