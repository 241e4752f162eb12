#include "text/json_stages.h"

#include <algorithm>
#include <utility>

#include "text/character_map.h"
#include "text/named_splits.h"
#include "text/time_budget.h"
#include "text/unicode.h"

namespace suri {
namespace {

using StepVisitor = std::function<void(std::string_view type, const JsonField& step)>;

// Visits a stage's steps in order, through nested sequences whose members are under `list_key`.
void for_each_step(const JsonField& stage, std::string_view list_key, const StepVisitor& visit) {
  size_t count = 0;
  const std::function<void(const JsonField&)> walk = [&](const JsonField& step) {
    if (++count > kMaxStageSteps) {
      throw LimitError("{} has more than the limit of {} steps", stage.path(), kMaxStageSteps);
    }
    const std::string_view type = step["type"].text();
    if (type != "Sequence") return visit(type, step);
    const JsonField list = step[list_key];
    for (size_t i = 0; i < list.size(); ++i) walk(list[i]);
  };
  if (stage) walk(stage);
}

std::string decode_base64(const JsonField& field) {
  constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  const std::string_view text = field.text("");
  std::string bytes;
  size_t bits = 0;
  int count = 0;
  for (const char digit : text.substr(0, text.find_last_not_of('=') + 1)) {
    const size_t value = kDigits.find(digit);
    if (value == std::string_view::npos) throw FormatError("{} is not Base64", field.path());
    bits = bits << 6 | value;
    count += 6;
    if (count < 8) continue;
    count -= 8;
    bytes += static_cast<char>(bits >> count);
  }
  return bytes;
}

Regex read_pattern(const JsonField& pattern) {
  return pattern["Regex"] ? Regex(pattern["Regex"].text()) : Regex::literal(pattern["String"].text());
}

word_steps::Delimiter read_delimiter(const JsonField& field) {
  using word_steps::Delimiter;
  const std::string_view name = field.text("Isolated");
  if (name == "Isolated") return Delimiter::kIsolated;
  if (name == "Removed") return Delimiter::kRemoved;
  if (name == "MergedWithPrevious") return Delimiter::kJoinsPrevious;
  if (name == "MergedWithNext") return Delimiter::kJoinsNext;
  if (name == "Contiguous") return Delimiter::kContiguous;
  field.refuse();
}

word_steps::Prefix read_prefix_scheme(const JsonField& metaspace) {
  const std::string_view scheme = metaspace["prepend_scheme"].text("always");
  if (scheme == "never" || !metaspace["add_prefix_space"].flag(true)) return word_steps::Prefix::kNever;
  if (scheme == "always") return word_steps::Prefix::kEveryWord;
  if (scheme == "first") return word_steps::Prefix::kFirstWord;
  metaspace["prepend_scheme"].refuse();
}

std::string read_nonempty(const JsonField& field) {
  if (field.text().empty()) throw FormatError("{} is empty", field.path());
  return std::string(field.text());
}

Frame read_template(const JsonField& items, const JsonField& special_tokens, int texts,
                    Token vocabulary_size) {
  Frame frame;
  std::string names;
  for (size_t i = 0; i < items.size(); ++i) {
    const JsonField item = items[i];
    const JsonField inner = item[item["Sequence"] ? "Sequence" : "SpecialToken"];
    const int segment = inner["type_id"].integer(kMaxVocabularySize);
    const std::string_view name = inner["id"].text();
    if (item["Sequence"]) {
      names += name;
      frame.push_back({.text = name == "A" ? 0 : 1, .segment = segment});
      continue;
    }
    const JsonField special = special_tokens[name];
    const JsonField ids = special["ids"];
    if (!ids) ids.refuse();
    for (size_t k = 0; k < ids.size(); ++k)
      frame.push_back({.token = ids[k].integer(vocabulary_size), .segment = segment});
    if (frame.size() > kMaxStageSteps) {
      throw LimitError("{} has more than the limit of {} tokens", items.path(), kMaxStageSteps);
    }
  }
  if (texts == 1 ? names != "A" : names != "AB" && names != "BA") {
    throw FormatError("{} must hold {} once", items.path(),
                      texts == 1 ? "the text A" : "each of the texts A and B");
  }
  return frame;
}

}  // namespace

void read_normalizer(const JsonField& field, Pipeline& pipeline) {
  const TimeBudget budget(0, "the normalizer's patterns are too slow to compile");
  Normalizer& normalizer = pipeline.normalizer;
  for_each_step(field, "normalizers", [&](std::string_view type, const JsonField& step) {
    if (type == "NFC" || type == "NFD" || type == "NFKC" || type == "NFKD") {
      normalizer.add(
          normalizers::unicode_form({.compose = type.back() == 'C', .compatibility = type[2] == 'K'}));
    } else if (type == "Lowercase") {
      normalizer.add(normalizers::lowercase());
    } else if (type == "StripAccents") {
      normalizer.add(normalizers::strip_marks());
    } else if (type == "Nmt") {
      normalizer.add(normalizers::clean_for_translation());
    } else if (type == "Strip") {
      normalizer.add(
          normalizers::strip_whitespace(step["strip_left"].flag(true), step["strip_right"].flag(true)));
    } else if (type == "Prepend") {
      normalizer.add(normalizers::prepend(std::string(step["prepend"].text())));
      pipeline.style.leading_space = true;
    } else if (type == "Replace") {
      const JsonField pattern = step["pattern"];
      const std::string content(step["content"].text());
      normalizer.add(pattern["Regex"] ? normalizers::replace(read_pattern(pattern), content)
                                      : normalizers::replace(read_nonempty(pattern["String"]), content));
      if (content == kSpaceMark) pipeline.style.space_mark = content;
    } else if (type == "BertNormalizer") {
      const bool lowercase = step["lowercase"].flag(true);
      normalizers::add_bert_steps(normalizer, {.clean_controls = step["clean_text"].flag(true),
                                               .isolate_ideographs = step["handle_chinese_chars"].flag(true),
                                               .strip_accents = step["strip_accents"].flag(lowercase),
                                               .lowercase = lowercase});
    } else if (type == "Precompiled") {
      const std::string table = decode_base64(step["precompiled_charsmap"]);
      if (!table.empty())
        normalizer.add(normalizers::character_map(table, normalizers::MapRule::kByGrapheme));
    } else {
      step["type"].refuse();
    }
  });
}

std::string read_character_table(const JsonField& field) {
  std::string table;
  for_each_step(field, "normalizers", [&](std::string_view type, const JsonField& step) {
    if (type == "Precompiled") table = decode_base64(step["precompiled_charsmap"]);
  });
  return table;
}

bool read_pre_tokenizer(const JsonField& field, Pipeline& pipeline) {
  using namespace word_steps;
  const TimeBudget budget(0, "the pre-tokenizer's patterns are too slow to compile");
  PreTokenizer& steps = pipeline.pre_tokenizer;
  bool owes_spelling = false;
  bool marks_spaces = false;
  for_each_step(field, "pretokenizers", [&](std::string_view type, const JsonField& step) {
    if (std::exchange(owes_spelling, false)) steps.push_back(spell_bytes());
    // Each of these two makes the text longer, so that a chain of them would fill the memory.
    if ((type == "ByteLevel" && pipeline.style.byte_level) || (type == "Metaspace" && marks_spaces)) {
      throw UnsupportedError("{}: a second {} step is not supported", step.path(), type);
    }
    if (type == "ByteLevel") {
      if (step["add_prefix_space"].flag(true)) {
        steps.push_back(mark_spaces(" ", Prefix::kEveryWord));
        pipeline.style.leading_space = true;
      }
      if (step["use_regex"].flag(true)) steps.push_back(split(Regex(kGpt2Pattern)));
      owes_spelling = pipeline.style.byte_level = true;
    } else if (type == "Split") {
      steps.push_back(
          split(read_pattern(step["pattern"]), read_delimiter(step["behavior"]), step["invert"].flag(false)));
    } else if (type == "Metaspace") {
      const std::string mark = read_nonempty(step["replacement"]);
      if (decode_utf8(mark).size != mark.size()) step["replacement"].refuse();
      const Prefix prefix = read_prefix_scheme(step);
      steps.push_back(mark_spaces(mark, prefix));
      if (step["split"].flag(true)) steps.push_back(split(Regex::literal(mark), Delimiter::kJoinsNext));
      marks_spaces = true;
      pipeline.style.space_mark = mark;
      pipeline.style.leading_space |= prefix != Prefix::kNever;
    } else if (type == "Digits") {
      steps.push_back(split(Regex(step["individual_digits"].flag(false) ? R"(\p{N})" : R"(\p{N}+)")));
    } else if (type == "Punctuation") {
      steps.push_back(split_at_punctuation(read_delimiter(step["behavior"])));
    } else if (type == "WhitespaceSplit" || type == "BertPreTokenizer") {
      steps.push_back(split_at_whitespace());
      if (type == "BertPreTokenizer") steps.push_back(split_at_punctuation());
    } else if (type == "Whitespace") {
      steps.push_back(split(Regex(R"([\w\u200C\u200D]+|[^\w\u200C\u200D\s]+)"), Delimiter::kRemoved, true));
    } else if (type == "CharDelimiterSplit") {
      steps.push_back(split(Regex::literal(read_nonempty(step["delimiter"])), Delimiter::kRemoved));
    } else {
      step["type"].refuse();
    }
  });
  return owes_spelling;
}

void read_post_processor(const JsonField& field, Pipeline& pipeline) {
  const Token size = pipeline.vocabulary.size();
  bool has_frame = false;
  for_each_step(field, "processors", [&](std::string_view type, const JsonField& step) {
    if (type == "ByteLevel") return;  // it only moves offsets
    if (std::exchange(has_frame, true)) {
      throw UnsupportedError("{}: a second step that adds tokens is not supported", step.path());
    }
    if (type == "TemplateProcessing") {
      pipeline.single = read_template(step["single"], step["special_tokens"], 1, size);
      if (step["pair"].size() > 0)
        pipeline.pair = read_template(step["pair"], step["special_tokens"], 2, size);
      return;
    }
    if (type != "BertProcessing" && type != "RobertaProcessing") step["type"].refuse();
    const Token start = step["cls"][1].integer(size);
    const Token end = step["sep"][1].integer(size);
    const int segment = type == "BertProcessing" ? 1 : 0;
    pipeline.pair = pipeline.single = {{.token = start}, {.text = 0}, {.token = end}};
    if (type == "RobertaProcessing") pipeline.pair.push_back({.token = end});
    pipeline.pair.push_back({.text = 1, .segment = segment});
    pipeline.pair.push_back({.token = end, .segment = segment});
  });
}

void read_decoder(const JsonField& field, Pipeline& pipeline) {
  PieceStyle& style = pipeline.style;
  for_each_step(field, "decoders", [&](std::string_view type, const JsonField& step) {
    if (type == "ByteLevel") {
      style.byte_level = true;
    } else if (type == "Metaspace") {
      style.space_mark = read_nonempty(step["replacement"]);
    } else if (type == "WordPiece") {
      style.later_prefix = step["prefix"].text("##");
    } else if (type == "Replace") {
      if (step["content"].text() != " ") step["content"].refuse();
      if (!step["pattern"]["String"]) step["pattern"].refuse();
      style.space_mark = read_nonempty(step["pattern"]["String"]);
    } else if (type == "Strip") {
      if (step["content"].text() != " ") step["content"].refuse();
      if (step["start"].number() > 1) step["start"].refuse();
      if (step["stop"].number() > 0) step["stop"].refuse();
      style.leading_space |= step["start"].number() > 0;
    } else if (type != "ByteFallback" && type != "Fuse") {
      step["type"].refuse();
    }
  });
}

}  // namespace suri
