#include "base/naming_errors.h"

#include "support/errors.h"

namespace suri::testing {
namespace {

std::string named_at(std::string_view place, std::string_view message) {
  return error_of<LimitError>([&] { naming_errors(place, [&] { throw LimitError("{}", message); }); });
}

TEST(NamingErrors, GivesThePlaceOnce) {
  EXPECT_EQ(named_at("lora", "too large"), "lora: too large");
  EXPECT_EQ(named_at("lora", "lora: too large"), "lora: too large");
  EXPECT_EQ(named_at("lora", "lora/a.json: too large"), "lora/a.json: too large");
  EXPECT_EQ(named_at("lora/", "lora/a.json: too large"), "lora/a.json: too large");
  EXPECT_EQ(named_at("lora", "lora_b is too large"), "lora: lora_b is too large");
}

}  // namespace
}  // namespace suri::testing
