"""Pinning: from an edit to a saved spec. `add`, `pin`, `repair` and `--write` all go this way.

`locating`, `inference` and `anchors` work out the edit and its name. `suite_finder` asks the coverage map for its
tests, `pinner` proves a claim with them, and `saving` writes the spec. An *anchor* is what makes an edit's match
unique: its snippet, `in` and `occurrence`.
"""
