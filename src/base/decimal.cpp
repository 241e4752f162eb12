#include "base/decimal.h"

#include <clocale>
#include <cstdlib>
#include <string>

#ifdef __APPLE__
#include <xlocale.h>
#endif

namespace suri {

std::optional<double> parse_decimal(std::string_view text) {
  if (text.empty() || text[0] == '+' || text.find_first_of("xX \t\n\v\f\r") != text.npos) return std::nullopt;
  static const locale_t plain = newlocale(LC_ALL_MASK, "C", nullptr);
  const std::string terminated(text);
  char* end = nullptr;
  const locale_t usual = uselocale(plain);
  const double value = std::strtod(terminated.c_str(), &end);
  uselocale(usual);
  return end == terminated.c_str() + terminated.size() ? std::optional(value) : std::nullopt;
}

}  // namespace suri
