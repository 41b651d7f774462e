// doctest is slow to compile, so it has a file of its own that no mutant makes out of date.
#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#include <doctest/doctest.h>
