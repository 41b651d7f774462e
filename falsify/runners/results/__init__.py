"""Readers that turn what a test command printed or wrote into results. None of them starts a process."""
