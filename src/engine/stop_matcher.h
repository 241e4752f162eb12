#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace suri {

inline constexpr size_t kMaxStopStrings = 1024;

// Passes a text on up to the first stop string, holding back what may turn out to start one.
// The time is linear in the text and in the number of strings.
class StopMatcher {
 public:
  // The strings must outlive it. Empty ones never match.
  explicit StopMatcher(std::span<const std::string> stops);

  // Appends what is now safe to `passed`. Returns the stop string that the text has reached, or null.
  const std::string* push(std::string_view text, std::string& passed);

  // At the end of the text, what was held back is text after all.
  void flush(std::string& passed);

 private:
  struct Pattern {
    const std::string* text;
    std::vector<size_t> borders;  // for each prefix, the longest shorter prefix that also ends it
    size_t matched = 0;

    size_t after(size_t length, char byte) const;
  };

  std::vector<Pattern> patterns_;
  std::string held_;
};

}  // namespace suri
