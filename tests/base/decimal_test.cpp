#include "base/decimal.h"

#include <gtest/gtest.h>

#include <cmath>

namespace suri {

TEST(Decimal, ReadsOnlyAWholeNumber) {
  EXPECT_EQ(parse_decimal("-1.5e2"), -150);
  EXPECT_EQ(parse_decimal("1e999"), HUGE_VAL);
  EXPECT_EQ(parse_decimal("1e-999"), 0);
  for (const char* text : {"", " 1", "+1", "1,5", "0x10", "1e", "-"})
    EXPECT_FALSE(parse_decimal(text)) << text;
}

}  // namespace suri
