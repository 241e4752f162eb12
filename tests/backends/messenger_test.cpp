#include "backends/remote/messenger.h"

#include <gtest/gtest.h>

#include <future>

#include "base/error.h"
#include "support/errors.h"

namespace suri::testing {
namespace {

// Rank 0 of two, whose peer sends back all that it gets until it hangs.
class Echo final : public Transport {
 public:
  explicit Echo(const std::atomic<bool>& hangs) : hangs_(hangs) {}

  int rank() const override { return 0; }
  int size() const override { return 2; }
  void start_sending(Envelope envelope) override { under_way_.push_back(std::move(envelope)); }
  bool is_busy() override { return false; }

  std::optional<Envelope> receive() override {
    if (hangs_ || under_way_.empty()) return std::nullopt;
    Envelope first = std::move(under_way_.front());
    under_way_.pop_front();
    return first;
  }

 private:
  const std::atomic<bool>& hangs_;
  std::deque<Envelope> under_way_;
};

TEST(Messenger, KeepsTheOrderWithinEachTag) {
  const std::atomic<bool> hangs = false;
  Messenger messenger(std::make_unique<Echo>(hangs));
  for (int number = 0; number < 4; ++number) messenger.send(1, 1 + number % 2, message_of(number));
  for (const int number : {1, 3, 0, 2}) EXPECT_EQ(messenger.receive(1, 1 + number % 2).next<int>(), number);
}

TEST(Messenger, GivesUpOnARankThatIsSilent) {
  const std::atomic<bool> hangs = true;
  std::promise<std::string> reported;
  Messenger messenger(
      std::make_unique<Echo>(hangs),
      {std::chrono::milliseconds(200), [&](const std::string& reason) { reported.set_value(reason); }});
  EXPECT_THAT(error_of<DeviceLostError>([&] { messenger.receive(1, 1); }),
              Mentions("rank 1 has not answered"));
  EXPECT_THAT(reported.get_future().get(), Mentions("rank 1"));
}

TEST(Message, HoldsNestedValuesAndRefusesToBeReadPastItsEnd) {
  const std::vector<std::vector<int>> tables = {{1, 2}, {}, {3}};
  MessageReader reader(message_of(tables, std::optional<std::string>("é"), std::optional<float>(), 0.5F));
  EXPECT_EQ(reader.next<std::vector<std::vector<int>>>(), tables);
  EXPECT_EQ(reader.next<std::optional<std::string>>(), "é");
  EXPECT_EQ(reader.next<std::optional<float>>(), std::nullopt);
  EXPECT_THAT(error_of<FormatError>([&] { reader.next<std::string>(); }), Mentions("ends too soon"));
}

}  // namespace
}  // namespace suri::testing
