#include "download/gguf_names.h"

#include <fmt/format.h>

#include <algorithm>

#include "download/ascii.h"

namespace suri::download {
namespace {

constexpr std::string_view kGgufSuffix = ".GGUF";

std::string_view leading_word(std::string_view text) {
  return text.substr(0, std::ranges::find_if_not(text, is_alphanumeric) - text.begin());
}

bool is_type_family(std::string_view word) {
  for (const std::string_view name : {"F16", "F32", "BF16", "FP16", "FP32", "MXFP4", "NVFP4"}) {
    if (word == name) return true;
  }
  if (word.starts_with('I') || word.starts_with('T')) word.remove_prefix(1);
  return word.size() >= 2 && word[0] == 'Q' && is_digit(word[1]);
}

// The type at the start of a text in capitals: a family such as IQ4, then short variants such as _XS.
std::string_view leading_type(std::string_view text) {
  constexpr size_t kMaxVariantLetters = 3;
  size_t end = leading_word(text).size();
  if (!is_type_family(text.substr(0, end))) return {};
  while (end < text.size() && text[end] == '_') {
    const std::string_view variant = leading_word(text.substr(end + 1));
    if (variant.empty() || variant.size() > kMaxVariantLetters) break;
    end += 1 + variant.size();
  }
  return text.substr(0, end);
}

}  // namespace

bool is_gguf(std::string_view path) { return to_upper(path).ends_with(kGgufSuffix); }

bool is_gguf_projector(std::string_view path) {
  return is_gguf(path) && to_upper(path).find("MMPROJ") != std::string::npos;
}

bool is_gguf_model(std::string_view path) {
  const std::string name = to_upper(path.substr(path.rfind('/') + 1));
  if (!is_gguf(name) || is_gguf_projector(path) || name.starts_with("MTP-")) {
    return false;
  }
  if (name.find("IMATRIX") == std::string::npos) return true;
  // Models that were quantized with a matrix often say so too, as in NAME-imatrix-Q4_K_M.gguf.
  return !name.starts_with("IMATRIX") && !name.ends_with(".IMATRIX.GGUF") &&
         quant_of(name).find('Q') != std::string::npos;
}

std::string quant_of(std::string_view path) {
  const std::string text = to_upper(path);
  std::string_view last;
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view type = leading_type(rest);
    if (!type.empty()) last = type;
    rest.remove_prefix(std::max({type.size(), leading_word(rest).size(), size_t{1}}));
  }
  return std::string(last);
}

bool has_tag(std::string_view path, std::string_view tag) {
  const std::string word = to_upper(tag);
  if (leading_type(word) == word) return quant_of(path) == word;
  const std::string text = " " + to_upper(path) + " ";
  const auto joins = [](char c) { return is_alphanumeric(c) || c == '_'; };
  for (size_t at = text.find(word, 1); at != std::string::npos; at = text.find(word, at + 1)) {
    if (!joins(text[at - 1]) && !joins(text[at + word.size()])) return true;
  }
  return false;
}

std::vector<std::string> shards_of(const std::string& path) {
  constexpr size_t kEndingBytes = std::string_view("-00001-of-00003.gguf").size();
  if (path.size() < kEndingBytes) return {path};
  const std::string_view stem = std::string_view(path).substr(0, path.size() - kEndingBytes);
  const std::string_view ending = std::string_view(path).substr(stem.size());
  const uint64_t number = parse_count(ending.substr(1, 5)).value_or(0);
  const uint64_t count = parse_count(ending.substr(10, 5)).value_or(0);
  if (ending[0] != '-' || ending.substr(6, 4) != "-of-" || number == 0 || number > count) return {path};
  std::vector<std::string> shards;
  for (uint64_t i = 1; i <= count; ++i)
    shards.push_back(fmt::format("{}-{:05}{}", stem, i, ending.substr(6)));
  return shards;
}

}  // namespace suri::download
