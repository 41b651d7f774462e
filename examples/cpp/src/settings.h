#pragma once

#include <optional>
#include <string_view>

// The value of a setting, or nothing if the key is unknown or the text does not suit it.
std::optional<long> parse_setting(std::string_view key, std::string_view text);
