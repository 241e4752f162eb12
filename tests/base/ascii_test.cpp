#include "base/ascii.h"

#include <gmock/gmock.h>

namespace suri {

TEST(Ascii, ChangesTheCaseOfItsOwnLettersOnly) {
  EXPECT_EQ(to_lower("@AZ[`az{É"), "@az[`az{É");
  EXPECT_EQ(to_upper("@AZ[`az{é"), "@AZ[`AZ{é");
}

TEST(Ascii, TrimsBothEnds) {
  EXPECT_EQ(trim(" \ta b\r\n"), "a b");
  EXPECT_EQ(trim(" \n"), "");
}

TEST(Ascii, KeepsEmptyItems) {
  EXPECT_THAT(split_at("3,1/,x,", ",/"), ::testing::ElementsAre("3", "1", "", "x", ""));
  EXPECT_THAT(split_at("", ","), ::testing::ElementsAre(""));
}

}  // namespace suri
