#include "constraint/languages/characters.h"

#include <utf8proc.h>

#include <algorithm>
#include <map>
#include <string>

namespace suri::constraint {
namespace {

using CategoryRanges = std::map<std::string, std::vector<CharacterRange>, std::less<>>;

CategoryRanges list_categories() {
  CategoryRanges categories;
  for (utf8proc_int32_t first = 0, code = 0; code <= static_cast<int>(kLastCharacter); ++code) {
    if (code != kLastCharacter && utf8proc_category(code + 1) == utf8proc_category(first)) continue;
    const std::string name = utf8proc_category_string(first);
    for (const std::string& key : {name, name.substr(0, 1)}) {
      categories[key].push_back({static_cast<char32_t>(first), static_cast<char32_t>(code)});
    }
    first = code + 1;
  }
  return categories;
}

}  // namespace

Characters::Characters(std::vector<CharacterRange> ranges) {
  std::ranges::sort(ranges, {}, &CharacterRange::first);
  std::vector<CharacterRange> joined;
  for (const CharacterRange& range : ranges) {
    if (joined.empty() || range.first > joined.back().last + 1) joined.push_back(range);
    joined.back().last = std::max(joined.back().last, range.last);
  }
  for (const auto [first, last] : joined) {
    if (first < kHighSurrogates) ranges_.push_back({first, std::min<char32_t>(last, kHighSurrogates - 1)});
    if (last > kLastSurrogate) ranges_.push_back({std::max<char32_t>(first, kLastSurrogate + 1), last});
  }
}

std::optional<Characters> Characters::of_category(std::string_view name) {
  static const CategoryRanges categories = list_categories();
  constexpr std::pair<std::string_view, std::string_view> kLongNames[] = {{"Letter", "L"},
                                                                          {"Uppercase_Letter", "Lu"},
                                                                          {"Lowercase_Letter", "Ll"},
                                                                          {"Mark", "M"},
                                                                          {"Number", "N"},
                                                                          {"Decimal_Number", "Nd"},
                                                                          {"digit", "Nd"},
                                                                          {"Punctuation", "P"},
                                                                          {"Symbol", "S"},
                                                                          {"Separator", "Z"},
                                                                          {"Control", "Cc"},
                                                                          {"Other", "C"}};
  for (const auto& [long_name, short_name] : kLongNames) {
    if (name == long_name) name = short_name;
  }
  const auto found = categories.find(name);
  return found == categories.end() ? std::nullopt : std::optional(Characters(found->second));
}

const Characters& Characters::plain() {
  static const Characters characters =
      Characters({{0, 0x1F}, {'"', '"'}, {'<', '<'}, {'\\', '\\'}, {0x7F, 0x9F}, {0x2028, 0x2029}})
          .complement();
  return characters;
}

bool Characters::contains(char32_t code) const {
  const auto range = std::ranges::lower_bound(ranges_, code, {}, &CharacterRange::last);
  return range != ranges_.end() && range->first <= code;
}

Characters Characters::complement() const {
  std::vector<CharacterRange> gaps;
  char32_t next = 0;
  for (const auto [first, last] : ranges_) {
    if (first > next) gaps.push_back({next, first - 1});
    next = last + 1;
  }
  if (next <= kLastCharacter) gaps.push_back({next, kLastCharacter});
  return Characters(std::move(gaps));
}

}  // namespace suri::constraint
