#include "settings.h"

#include <charconv>

using Value = std::optional<long>;

Value parse_number(std::string_view text) {
  long number = 0;
  const char* last = text.data() + text.size();
  const auto parsed = std::from_chars(text.data(), last, number);
  if (parsed.ec != std::errc() || parsed.ptr != last) return std::nullopt;
  if (number < 0) return std::nullopt;
  return number;
}

Value parse_port(std::string_view text) {
  const long highest = 65535;
  const Value port = parse_number(text);
  if (port > highest) return std::nullopt;
  return port;
}

Value parse_seconds(std::string_view text) {
  if (text.empty() || text.back() != 'm') return parse_number(text);
  const Value minutes = parse_number(text.substr(0, text.size() - 1));
  return minutes ? Value(*minutes * 60) : std::nullopt;
}

Value parse_setting(std::string_view key, std::string_view text) {
  if (key == "port") return parse_port(text);
  if (key == "timeout") return parse_seconds(text);
  return std::nullopt;
}
