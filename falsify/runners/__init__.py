"""Whatever runs tests, behind the protocol in `base`. `registry` has the table of runners."""
