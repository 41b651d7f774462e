#include "settings.h"

#include <doctest/doctest.h>

TEST_CASE("plain port") { CHECK(parse_setting("port", "8080") == 8080); }

TEST_CASE("port out of range") { CHECK_FALSE(parse_setting("port", "70000").has_value()); }

TEST_CASE("negative number") { CHECK_FALSE(parse_setting("timeout", "-5").has_value()); }

TEST_CASE("timeout in seconds") { CHECK(parse_setting("timeout", "45") == 45); }

TEST_CASE("timeout in minutes") { CHECK(parse_setting("timeout", "2m") == 120); }
