"""Copies of the project for tests to run in. Nothing in this package writes to the user's tree."""
