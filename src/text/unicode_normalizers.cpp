// The steps of normalizer.h that need Unicode's tables.

#include <utf8proc.h>

#include <algorithm>
#include <array>

#include "text/normalizer.h"
#include "text/unicode.h"

namespace suri::normalizers {
namespace {

utf8proc_category_t category_of(char32_t code) { return utf8proc_category(static_cast<int32_t>(code)); }

int combining_class(int32_t code) { return utf8proc_get_property(code)->combining_class; }

// `map(code, replacement)` returns false to keep a character. An invalid byte comes as U+FFFD.
template <class Map>
Normalizer::Step map_characters(Map map) {
  return [map](Rewriter& text) {
    std::string replacement;
    for (size_t kept = 0; kept < text.rest().size();) {
      const Utf8Char next = decode_utf8(text.rest().substr(kept));
      replacement.clear();
      if (map(next.code, replacement)) {
        text.keep(kept);
        text.replace(next.size, replacement);
        kept = 0;
      } else {
        kept += next.size;
      }
    }
  };
}

// The library's whole-string function orders marks in quadratic time, so that step is done here.
std::string to_form(std::string_view text, UnicodeForm form) {
  const auto options =
      static_cast<utf8proc_option_t>(UTF8PROC_STABLE | (form.compatibility ? UTF8PROC_COMPAT : 0) |
                                     (form.compose ? UTF8PROC_COMPOSE : UTF8PROC_DECOMPOSE));
  std::vector<int32_t> codes;
  while (!text.empty()) {
    const Utf8Char next = decode_utf8(text);
    std::array<int32_t, 32> parts{};  // the longest decomposition has 18
    const auto count = utf8proc_decompose_char(static_cast<int32_t>(next.code), parts.data(), parts.size(),
                                               options, nullptr);
    codes.insert(codes.end(), parts.begin(), parts.begin() + count);
    text.remove_prefix(next.size);
  }
  const auto is_starter = [](int32_t code) { return combining_class(code) == 0; };
  for (auto marks = codes.begin(); marks != codes.end();) {
    marks = std::find_if_not(marks, codes.end(), is_starter);
    const auto end = std::find_if(marks, codes.end(), is_starter);
    if (end - marks > 1) {
      std::stable_sort(marks, end,
                       [](int32_t a, int32_t b) { return combining_class(a) < combining_class(b); });
    }
    marks = end;
  }
  if (form.compose) codes.resize(utf8proc_normalize_utf32(codes.data(), std::ssize(codes), options));
  std::string result;
  for (const int32_t code : codes) append_utf8(result, code);
  return result;
}

// ASCII is in every form, and only its last character can join what follows.
void rewrite_to_form(Rewriter& text, std::string_view run, UnicodeForm form) {
  const auto is_ascii = [](char byte) { return (byte & 0x80) == 0; };
  for (auto end = run.begin(); end != run.end();) {
    auto begin = std::find_if_not(end, run.end(), is_ascii);
    if (begin == run.end()) return;
    end = std::find_if(begin, run.end(), is_ascii);
    if (begin != run.begin()) --begin;
    const std::string_view part(begin, end);
    const std::string normal = to_form(part, form);
    const size_t same = std::mismatch(begin, end, normal.begin(), normal.end()).first - begin;
    text.keep(part.data() + same - text.rest().data());
    text.replace(part.size() - same, std::string_view(normal).substr(same));
  }
}

// The ranges that BERT's authors chose, as the `tokenizers` library has them.
bool is_bert_ideograph(char32_t code) {
  constexpr std::pair<char32_t, char32_t> kRanges[] = {
      {0x3400, 0x4DBF},   {0x4E00, 0x9FFF},   {0xF900, 0xFAFF},  {0x20000, 0x2A6DF},
      {0x2A700, 0x2B81F}, {0x2B920, 0x2CEAF}, {0x2F800, 0x2FA1F}};
  return code >= kRanges[0].first &&
         std::any_of(std::begin(kRanges), std::end(kRanges),
                     [&](const auto& range) { return code >= range.first && code <= range.second; });
}

bool clean_bert_character(char32_t code, std::string& replacement) {
  if (code >= ' ' && code < 0x7F) return false;
  const auto category = category_of(code);
  const bool is_invisible = category >= UTF8PROC_CATEGORY_CC && code != '\t' && code != '\n' && code != '\r';
  if (is_invisible || code == kReplacementCharacter) return true;
  replacement = " ";
  return is_whitespace(code);
}

}  // namespace

Normalizer::Step unicode_form(UnicodeForm form) {
  return [form](Rewriter& text) {
    for_each_utf8_run(text.rest(), [&](std::string_view run, bool is_valid) {
      if (is_valid) rewrite_to_form(text, run, form);
    });
  };
}

Normalizer::Step lowercase() {
  return map_characters([](char32_t code, std::string& replacement) {
    const auto lower = static_cast<char32_t>(utf8proc_tolower(static_cast<int32_t>(code)));
    if (lower == code) return false;
    append_utf8(replacement, lower);
    if (code == 0x130) append_utf8(replacement, 0x307);  // a dotted capital I keeps its dot
    return true;
  });
}

Normalizer::Step strip_marks() {
  return map_characters([](char32_t code, std::string& /*replacement*/) {
    const auto category = category_of(code);
    return category >= UTF8PROC_CATEGORY_MN && category <= UTF8PROC_CATEGORY_ME;
  });
}

Normalizer::Step clean_for_translation() {
  return map_characters([](char32_t code, std::string& replacement) {
    constexpr std::u32string_view kSpaces =
        U"\t\n\f\r\u1680\u200B\u200C\u200D\u200E\u200F\u2028\u2029\u2581\uFEFF\uFFFD";
    if (kSpaces.find(code) != std::u32string_view::npos) replacement = " ";
    return !replacement.empty() || (code > 0 && code < ' ') || code == 0x7F || code == 0x8F || code == 0x9F;
  });
}

void add_bert_steps(Normalizer& normalizer, BertOptions options) {
  if (options.clean_controls) normalizer.add(map_characters(clean_bert_character));
  if (options.isolate_ideographs) {
    normalizer.add(map_characters([](char32_t code, std::string& replacement) {
      if (!is_bert_ideograph(code)) return false;
      append_utf8(replacement += ' ', code);
      replacement += ' ';
      return true;
    }));
  }
  if (options.strip_accents) {
    normalizer.add(unicode_form({}));
    normalizer.add(map_characters([](char32_t code, std::string& /*replacement*/) {
      return code >= 0x300 && category_of(code) == UTF8PROC_CATEGORY_MN;
    }));
  }
  if (options.lowercase) normalizer.add(lowercase());
}

}  // namespace suri::normalizers
