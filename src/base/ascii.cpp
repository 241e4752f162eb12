#include "base/ascii.h"

#include <algorithm>

namespace suri {
namespace {

std::string with_alphabet_moved(std::string_view text, char from, char to) {
  std::string moved(text);
  for (char& letter : moved) {
    if (letter >= from && letter < from + 26) letter = static_cast<char>(letter - from + to);
  }
  return moved;
}

}  // namespace

std::string to_lower(std::string_view text) { return with_alphabet_moved(text, 'A', 'a'); }

std::string to_upper(std::string_view text) { return with_alphabet_moved(text, 'a', 'A'); }

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const size_t begin = text.find_first_not_of(kSpace);
  if (begin == std::string_view::npos) return {};
  return text.substr(begin, text.find_last_not_of(kSpace) + 1 - begin);
}

std::vector<std::string> split_at(std::string_view text, std::string_view marks) {
  std::vector<std::string> items;
  for (size_t start = 0, end = 0; start <= text.size(); start = end + 1) {
    end = std::min(text.find_first_of(marks, start), text.size());
    items.emplace_back(text.substr(start, end - start));
  }
  return items;
}

}  // namespace suri
