#include "text/pre_tokenizer.h"

#include <bitset>
#include <utility>

#include "text/unicode.h"

namespace suri::word_steps {
namespace {

void pass_part(Word whole, std::string_view part, const WordSink& next) {
  if (!part.empty()) next({part, whole.starts_text && part.data() == whole.text.data()});
}

bool cuts_between(Delimiter delimiter, bool left_matches, bool right_matches) {
  switch (delimiter) {
    case Delimiter::kJoinsPrevious:
      return left_matches || !right_matches;
    case Delimiter::kJoinsNext:
      return !left_matches || right_matches;
    case Delimiter::kContiguous:
      return left_matches != right_matches;
    default:
      return true;
  }
}

}  // namespace

WordStep split(Regex pattern, Delimiter delimiter, bool invert) {
  return [pattern = std::move(pattern), delimiter, invert](Word word, const WordSink& next) {
    for_each_utf8_run(word.text, [&](std::string_view run, bool is_valid) {
      ByteRange pending;
      bool pending_matches = false;  // of its last segment
      const auto flush = [&] {
        if (!(delimiter == Delimiter::kRemoved && pending_matches)) {
          pass_part(word, run.substr(pending.begin, pending.end - pending.begin), next);
        }
        pending.begin = pending.end;
      };
      const auto add_segment = [&](size_t end, bool matches) {
        if (cuts_between(delimiter, pending_matches, matches)) flush();
        pending.end = end;
        pending_matches = matches;
      };
      if (is_valid) {
        pattern.for_each_match(run, [&](ByteRange match) {
          if (match.begin > pending.end) add_segment(match.begin, invert);
          add_segment(match.end, !invert);
        });
      }
      if (pending.end < run.size()) add_segment(run.size(), invert && is_valid);
      flush();
    });
  };
}

WordStep split_at_whitespace() { return split(Regex(R"(\s+)"), Delimiter::kRemoved); }

WordStep split_at_punctuation(Delimiter delimiter) { return split(Regex(R"([\p{P}$+<=>^`|~])"), delimiter); }

WordStep mark_spaces(std::string mark, Prefix prefix) {
  return [mark = std::move(mark), prefix](Word word, const WordSink& next) {
    const bool wants_prefix =
        prefix == Prefix::kEveryWord || (prefix == Prefix::kFirstWord && word.starts_text);
    std::string marked;
    if (wants_prefix && !word.text.starts_with(' ') && !word.text.starts_with(mark)) marked = mark;
    append_replacing(marked, word.text, " ", mark);
    next({marked, word.starts_text});
  };
}

WordStep spell_bytes() {
  return [](Word word, const WordSink& next) {
    std::string spelled;
    append_byte_characters(spelled, word.text);
    next({spelled, word.starts_text});
  };
}

WordStep cut_between_tokens(const Vocabulary& vocabulary) {
  std::bitset<256> joins;
  for (Token token = 0; token < vocabulary.size(); ++token) {
    if (!vocabulary.is_text(token)) continue;
    const std::string_view text = vocabulary.spelling(token);
    for (size_t at = text.find(kSpaceMark, 1); at != std::string::npos; at = text.find(kSpaceMark, at + 1)) {
      joins.set(static_cast<uint8_t>(text[at - 1]));
    }
  }
  // An unknown mark would be fused with unknown characters before it.
  if (vocabulary.find_text(kSpaceMark) == kNoToken) joins.set();
  return [joins](Word word, const WordSink& next) {
    const std::string_view text = word.text;
    size_t begin = 0;
    for (size_t at = text.find(kSpaceMark, 1); at != std::string::npos; at = text.find(kSpaceMark, at + 1)) {
      if (joins[static_cast<uint8_t>(text[at - 1])]) continue;
      pass_part(word, text.substr(begin, at - begin), next);
      begin = at;
    }
    pass_part(word, text.substr(begin), next);
  };
}

}  // namespace suri::word_steps
