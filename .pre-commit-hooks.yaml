- id: falsify-list
  name: falsify list
  description: Check that every spec is valid and every edit still applies. No test runs.
  entry: falsify list
  language: python
  pass_filenames: false
  always_run: true
