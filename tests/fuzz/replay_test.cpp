#include <gtest/gtest.h>

#include "base/text_file.h"
#include "fuzz/target.h"
#include "support/files.h"

namespace suri::fuzz {
namespace {

class FuzzTarget : public ::testing::TestWithParam<size_t> {
 protected:
  const Target& target() const { return targets()[GetParam()]; }
};

// Or the fuzzer would never get past the first check.
TEST_P(FuzzTarget, TakesMostOfItsSeeds) {
  const Inputs seeds = target().seeds();
  const size_t stride = seeds.size() / 24 + 1;
  int taken = 0;
  int tried = 0;
  std::string refusals;
  for (size_t index = 0; index < seeds.size(); index += stride, ++tried) {
    const std::string refusal = refusal_of(target(), seeds[index]);
    taken += refusal.empty();
    if (!refusal.empty()) refusals += refusal + "\n";
  }
  EXPECT_GT(2 * taken, tried) << refusals;
}

INSTANTIATE_TEST_SUITE_P(, FuzzTarget, ::testing::Range<size_t>(0, targets().size()),
                         [](const auto& test) { return std::string(targets()[test.param].name); });

// Each once crashed, hung, or drew a report from a sanitizer.
TEST(FuzzFindings, AreTakenOrRefusedInOneLine) {
  size_t replayed = 0;
  for (const Target& target : targets()) {
    const std::string folder = "findings/" + std::string(target.name);
    if (!exists(testing::fixture(folder))) continue;
    for (const std::string& file : fixtures_ending(folder, ".in")) {
      EXPECT_NO_THROW(refusal_of(target, read_file(testing::fixture(file)))) << file;
      ++replayed;
    }
  }
  EXPECT_EQ(replayed, fixtures_ending("findings", ".in").size());
}

}  // namespace
}  // namespace suri::fuzz
