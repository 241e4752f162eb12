#include "text/tokenizer_probes.h"

#include <algorithm>
#include <random>

#include "text/named_splits.h"

namespace suri {
namespace {

constexpr std::pair<std::string_view, std::string_view> kFixedProbes[] = {
    {kOrdinaryText, "The quick brown fox can't jump over 12 lazy dogs, and it's been so since 1987."},
    {kOrdinaryText, "We'll meet at 10:45 (room B-204); bring $1,250.75 or else! Why? \"Unquestionably.\""},
    {"code", "for (int i = 0; i < n_rows; ++i) { getHTTPValue(&a[i], 0x7F3A); } // x<=y/z | `q`"},
    {"long numbers", "1 22 333 4444 55555 666666 7777777 3.14159265 1000000"},
    {"other scripts", "Grüße, señor! Привет, мир. 你好，世界。こんにちは 안녕하세요 مرحبا नमस्ते ไทย"},
    {"emoji", "ok 🦙 and 😀😀"},
    {"line breaks and tabs", "one\ntwo\n\nthree\r\nfour\tfive.\n"},
    {"runs of spaces", "one  two     three "},
    {"a space at the start", " one two"},
    {"accents that are not composed", "cafe\u0301 A\u030Angstro\u0308m"},
    {"compatibility characters", "\uFB01ne \uFF21\uFF22 x\u00B2 a\u00A0b"},
};

// A character of each class that some pattern tells apart, and the runs that patterns count.
constexpr std::string_view kProbeAtoms[] = {
    " ",     " ",  " ", "  ", "     ", "\n", "\r\n", "\t", "\u00A0", "a",      "word", "B",
    "Camel", "UP", "é", "Я",  "中文",  "か", "한",   "ไ",  "न",      "\u0301", "1",    "23",
    "4567",  "²",  "٣", "'s", "'S",    "'t", "'LL",  "'",  ".",      ",",      "!?",   "(",
    "/",     "_",  "$", "+",  "`",     "|",  "。",   "，", "…",      "“",      "€",    "🦙"};

std::vector<std::string> mixed_texts() {
  std::minstd_rand random;  // the standard fixes its sequence
  std::vector<std::string> texts(200);
  for (std::string& text : texts) {
    for (int i = 0; i < 24; ++i) text += kProbeAtoms[random() % std::size(kProbeAtoms)];
  }
  return texts;
}

void collect_words(std::span<const WordStep> steps, Word word, std::vector<std::string>& words) {
  if (steps.empty()) return words.push_back(std::string(word.text));
  steps[0](word, [&](Word part) { collect_words(steps.subspan(1), part, words); });
}

std::vector<std::string> words_of(const PreTokenizer& steps, std::string_view text) {
  std::vector<std::string> words;
  collect_words(steps, {text, true}, words);
  return words;
}

bool is_printable_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](char byte) { return byte >= ' ' && byte <= '~'; });
}

}  // namespace

std::vector<TokenizerProbe> tokenizer_probes(const Tokenizer& tokenizer, const Vocabulary& vocabulary,
                                             Token size) {
  std::vector<TokenizerProbe> probes;
  for (const auto& [kind, text] : kFixedProbes) probes.push_back({kind, std::string(text)});
  std::string words = "a";
  std::string added = "a";
  std::string spaced = "a";
  for (Token token = 0; token < std::min(size, vocabulary.size()); ++token) {
    std::string_view piece = tokenizer.piece(token);
    if (vocabulary.is_control(token) || vocabulary.type(token) == TokenType::kUserDefined) {
      added.append(piece).append("a");
      spaced.append(" ").append(piece).append(" a");
    } else if (token % (size / 4000 + 1) == 0 && is_printable_ascii(piece)) {
      piece.remove_prefix(std::min(piece.find_first_not_of(' '), piece.size()));
      if (!piece.empty()) words.append(" ").append(piece);
    }
  }
  probes.push_back({"rare words", std::move(words)});
  probes.push_back({"text that touches an added token", std::move(added)});
  probes.push_back({kSpacesAroundAdded, std::move(spaced)});
  return probes;
}

SplitMatch nearest_named_split(const Pipeline& pipeline, bool ignores_merges) {
  const std::vector<std::string> texts = mixed_texts();
  std::vector<std::vector<std::string>> expected;
  expected.reserve(texts.size());
  for (const std::string& text : texts) expected.push_back(words_of(pipeline.pre_tokenizer, text));
  // Words are in the byte-level alphabet already if further steps follow that one.
  const std::vector<std::string> line_break = words_of(pipeline.pre_tokenizer, "\n");
  const bool are_spelled = !line_break.empty() && !line_break.back().ends_with("\n");

  SplitMatch best;
  std::pair least_faults(texts.size() + 1, true);
  for (const NamedSplit& split : named_splits()) {
    if (!split.byte_level) continue;
    PreTokenizer steps;
    if (pipeline.style.leading_space)
      steps.push_back(word_steps::mark_spaces(" ", word_steps::Prefix::kEveryWord));
    for (const std::string_view pattern : split.patterns) {
      if (!pattern.empty()) steps.push_back(word_steps::split(Regex(pattern)));
    }
    if (are_spelled) steps.push_back(word_steps::spell_bytes());
    std::pair faults(size_t{0}, split.ignore_merges != ignores_merges);
    for (size_t i = 0; i < texts.size() && faults < least_faults; ++i)
      faults.first += words_of(steps, texts[i]) != expected[i];
    if (faults >= least_faults) continue;
    least_faults = faults;
    best = {split.names.substr(0, split.names.find(' ')), faults.first == 0};
    if (best.is_exact && !faults.second) break;
  }
  return best;
}

}  // namespace suri
