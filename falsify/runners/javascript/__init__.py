"""The runners for vitest, jest, mocha and `node --test`."""
