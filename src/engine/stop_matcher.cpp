#include "engine/stop_matcher.h"

#include <algorithm>

#include "base/error.h"
#include "base/utf8.h"

namespace suri {

size_t StopMatcher::Pattern::after(size_t length, char byte) const {
  while (length > 0 && (*text)[length] != byte) length = borders[length];
  return length + ((*text)[length] == byte);
}

StopMatcher::StopMatcher(std::span<const std::string> stops) {
  if (stops.size() > kMaxStopStrings)
    throw LimitError("{} stop strings are more than the limit of {}", stops.size(), kMaxStopStrings);
  for (const std::string& stop : stops) {
    if (find_invalid_utf8(stop) != std::string::npos)
      throw ArgumentError("the stop string {} is not UTF-8", quote(stop));
    if (stop.empty()) continue;
    Pattern& pattern = patterns_.emplace_back(Pattern{&stop, std::vector<size_t>(stop.size() + 1)});
    for (size_t length = 2; length <= stop.size(); ++length) {
      pattern.borders[length] = pattern.after(pattern.borders[length - 1], stop[length - 1]);
    }
  }
}

const std::string* StopMatcher::push(std::string_view text, std::string& passed) {
  const std::string* reached = nullptr;
  for (size_t i = 0; i < text.size() && reached == nullptr; ++i) {
    held_ += text[i];
    for (Pattern& pattern : patterns_) {
      pattern.matched = pattern.after(pattern.matched, text[i]);
      const bool complete = pattern.matched == pattern.text->size();
      if (complete && (reached == nullptr || pattern.matched > reached->size())) reached = pattern.text;
    }
  }
  if (reached != nullptr) {
    held_.resize(held_.size() - reached->size());
    flush(passed);
    return reached;
  }
  size_t doubtful = 0;
  for (const Pattern& pattern : patterns_) doubtful = std::max(doubtful, pattern.matched);
  passed.append(held_, 0, held_.size() - doubtful);
  held_.erase(0, held_.size() - doubtful);
  return nullptr;
}

void StopMatcher::flush(std::string& passed) {
  passed += held_;
  held_.clear();
  for (Pattern& pattern : patterns_) pattern.matched = 0;
}

}  // namespace suri
