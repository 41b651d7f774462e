"""The operating system: supervised processes, the kernel's limits on writing, watching files, and git."""
