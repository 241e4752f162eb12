#include "text/tokenizer_keys.h"

#include <algorithm>
#include <unordered_set>

#include "text/json_field.h"
#include "text/json_stages.h"
#include "text/tokenizer_probes.h"
#include "text/unicode.h"

namespace suri {
namespace {

// WordPiece marks the pieces that go on with a word, and GGUF those that start one.
std::string exported_spelling(const Pipeline& pipeline, Token token) {
  const std::string_view spelling = pipeline.vocabulary.spelling(token);
  const std::optional<std::string>& later = pipeline.style.later_prefix;
  if (!later || pipeline.vocabulary.type(token) != TokenType::kNormal) return std::string(spelling);
  if (spelling.size() > later->size() && spelling.starts_with(*later))
    return std::string(spelling.substr(later->size()));
  return std::string(kSpaceMark).append(spelling);
}

// In GGUF an added token stands for its very spelling, so one with marks for spaces must be a normal one.
TokenType exported_type(const Pipeline& pipeline, Token token) {
  const TokenType type = pipeline.vocabulary.type(token);
  const bool has_marks = !pipeline.style.space_mark.empty() &&
                         pipeline.vocabulary.spelling(token).find(kSpaceMark) != std::string_view::npos;
  return type == TokenType::kUserDefined && has_marks ? TokenType::kNormal : type;
}

// llama.cpp takes neither an empty spelling nor the same one twice.
void export_tokens(const Pipeline& pipeline, Token size, Metadata& keys) {
  std::vector<std::string> spellings(size);
  std::vector<int64_t> types(size, static_cast<int64_t>(TokenType::kUnused));
  std::unordered_set<std::string_view> seen;
  for (Token token = std::min(size, pipeline.vocabulary.size()); token-- > 0;) {
    spellings[token] = exported_spelling(pipeline, token);
    if (!spellings[token].empty() && seen.insert(spellings[token]).second) {
      types[token] = static_cast<int64_t>(exported_type(pipeline, token));
    } else {
      spellings[token].clear();
    }
  }
  for (Token token = 0; token < size; ++token) {
    if (!spellings[token].empty()) continue;
    spellings[token] = fmt::format("[PAD{}]", token);
    while (seen.contains(spellings[token])) spellings[token] += '_';
  }
  keys.set("tokenizer.ggml.tokens", std::move(spellings));
  keys.set("tokenizer.ggml.token_type", std::move(types));
}

void export_special_ids(const std::string& folder, const Pipeline& pipeline, Token size, Metadata& keys) {
  const auto set_id = [&](std::string_view role, Token token) {
    if (token != kNoToken && token < size)
      keys.set(fmt::format("tokenizer.ggml.{}_token_id", role), int64_t{token});
  };
  for (const char* name : {"/special_tokens_map.json", "/tokenizer_config.json"}) {
    const JsonFile file(folder + name, false);
    for (const auto& [role, field_name] :
         {std::pair("padding", "pad_token"), {"mask", "mask_token"}, {"seperator", "sep_token"}}) {
      const JsonField field = file.root()[field_name];
      if (field.is_text()) set_id(role, pipeline.vocabulary.find(field.text()));
      if (field.is_object() && field["content"].is_text())
        set_id(role, pipeline.vocabulary.find(field["content"].text()));
    }
  }
  // GGUF can put only these two around a text.
  const Token first = pipeline.single.front().token;
  const Token last = pipeline.single.back().token;
  set_id("bos", first != kNoToken ? first : pipeline.bos.value_or(kNoToken));
  set_id("eos", last != kNoToken ? last : pipeline.eos.value_or(kNoToken));
  keys.set("tokenizer.ggml.add_bos_token", first != kNoToken);
  keys.set("tokenizer.ggml.add_eos_token", last != kNoToken);
  const size_t middle = pipeline.single.size();
  const bool separates =
      last != kNoToken && pipeline.pair.size() > middle && pipeline.pair[middle].token != kNoToken;
  keys.set("tokenizer.ggml.add_sep_token", separates || pipeline.style.later_prefix);
  if (last != kNoToken) set_id("seperator", separates ? pipeline.pair[middle].token : last);
}

std::vector<std::string> merge_lines(const JsonField& list) {
  std::vector<std::string> lines;
  for (size_t i = 0; i < list.size(); ++i) {
    const JsonField merge = list[i];
    if (!merge.is_text()) {
      lines.push_back(fmt::format("{} {}", merge[size_t{0}].text(), merge[1].text()));
    } else if (!merge.text().starts_with("#version")) {
      lines.emplace_back(merge.text());
    }
  }
  return lines;
}

// The earlier the first merge that makes a token, the higher its score.
std::vector<double> scores_of_merges(const std::vector<std::string>& lines, const Vocabulary& vocabulary,
                                     Token size) {
  constexpr double kNeverMade = -1e9;
  std::vector<double> scores(size, kNeverMade);
  double next = 0;
  for (std::string line : lines) {
    const Token token = vocabulary.find(line.erase(line.find(' ', 1), 1));
    if (token != kNoToken && token < size && scores[token] == kNeverMade) scores[token] = next--;
  }
  return scores;
}

TokenizerForm form_of(std::string model, const Pipeline& pipeline, Token unknown) {
  TokenizerForm form;
  form.keys.set("model", std::move(model));
  form.keys.set("pre", std::string("default"));
  if (unknown != kNoToken) form.keys.set("unknown_token_id", int64_t{unknown});
  if (!pipeline.style.later_prefix) form.keys.set("add_space_prefix", pipeline.style.leading_space);
  return form;
}

TokenizerForm byte_level_form(const JsonField& model, const Pipeline& pipeline, Token unknown) {
  TokenizerForm form = form_of("gpt2", pipeline, unknown);
  const SplitMatch split = nearest_named_split(pipeline, model["ignore_merges"].flag(false));
  form.keys.set("pre", std::string(split.name));
  form.keys.set("merges", merge_lines(model["merges"]));
  if (!split.is_exact) {
    form.departures.push_back(
        fmt::format("GGUF has no name for its pre-tokenizer; the nearest, {}, cuts some words differently",
                    quote(split.name)));
  }
  if (pipeline.style.leading_space) form.departures.emplace_back("llama.cpp ignores its add_prefix_space");
  return form;
}

// Gemma 4's form keeps the merges, and has a rule of its own for the line breaks that others add as tokens.
std::vector<TokenizerForm> sentence_piece_forms(const JsonField& model, const Pipeline& pipeline,
                                                Token unknown, Token size) {
  std::vector<std::string> lines = merge_lines(model["merges"]);
  std::vector<TokenizerForm> forms = {form_of("llama", pipeline, unknown),
                                      form_of("gemma4", pipeline, unknown)};
  forms[0].keys.set("scores", scores_of_merges(lines, pipeline.vocabulary, size));
  forms[1].keys.set("merges", std::move(lines));
  forms[1].keys.erase("pre");
  const Token breaks = pipeline.vocabulary.find("\n\n");
  if (pipeline.style.leading_space) {
    forms.pop_back();
  } else if (breaks != kNoToken && pipeline.vocabulary.type(breaks) == TokenType::kNormal) {
    std::swap(forms[0], forms[1]);
  }
  return forms;
}

std::vector<TokenizerForm> unigram_forms(const JsonField& root, const Pipeline& pipeline, Token size) {
  const JsonField model = root["model"];
  const JsonField list = model["vocab"];
  TokenizerForm form = form_of("t5", pipeline, model["unk_id"] ? model["unk_id"].integer(size) : kNoToken);
  std::vector<double> scores(size);
  for (size_t i = 0; i < std::min(scores.size(), list.size()); ++i) scores[i] = list[i][1].number();
  form.keys.set("scores", std::move(scores));
  if (const std::string table = read_character_table(root["normalizer"]); !table.empty()) {
    std::vector<int64_t> bytes(table.size());
    std::ranges::transform(table, bytes.begin(), [](char byte) { return static_cast<uint8_t>(byte); });
    form.keys.set("precompiled_charsmap", std::move(bytes));
  }
  if (ByteFallback(pipeline.vocabulary).covers("é"))
    form.departures.emplace_back("llama.cpp ignores its byte_fallback");
  std::vector<TokenizerForm> forms(2, form);
  forms[0].keys.set("remove_extra_whitespaces", true);
  forms[1].keys.set("remove_extra_whitespaces", false);
  return forms;
}

TokenizerForm word_piece_form(const Pipeline& pipeline, Token unknown) {
  TokenizerForm form = form_of("bert", pipeline, unknown);
  const bool lowers = pipeline.normalizer.apply("A") == "a";
  form.keys.set("normalizer.lowercase", lowers);
  form.keys.set("normalizer.strip_accents", pipeline.normalizer.apply("é") == "e");
  if (!lowers) form.departures.emplace_back("llama.cpp puts text in lower case, and this tokenizer does not");
  return form;
}

}  // namespace

void export_vocabulary(const std::string& folder, const Pipeline& pipeline, Token size, Metadata& keys) {
  // Some models have no rows for their last added tokens, which are for images.
  for (Token token = size; token < pipeline.vocabulary.size(); ++token) {
    if (pipeline.vocabulary.type(token) == TokenType::kNormal)
      throw FormatError("{}/tokenizer.json: has {} tokens, but the embedding has {} rows", folder,
                        pipeline.vocabulary.size(), size);
  }
  export_tokens(pipeline, size, keys);
  export_special_ids(folder, pipeline, size, keys);
  if (!pipeline.suppressed.empty()) {
    keys.set("tokenizer.ggml.suppress_tokens",
             std::vector<int64_t>(pipeline.suppressed.begin(), pipeline.suppressed.end()));
  }
}

std::vector<TokenizerForm> tokenizer_forms(const std::string& folder, const Pipeline& pipeline, Token size) {
  const JsonFile file(folder + "/tokenizer.json", true);
  const JsonField model = file.root()["model"];
  if (model["vocab"].is_list()) return unigram_forms(file.root(), pipeline, size);
  const Token unknown = pipeline.vocabulary.find(model["unk_token"].text(""));
  if (model["type"].text(model["merges"] ? "BPE" : "") != "BPE") return {word_piece_form(pipeline, unknown)};
  if (pipeline.style.byte_level) return {byte_level_form(model, pipeline, unknown)};
  return sentence_piece_forms(model, pipeline, unknown, size);
}

}  // namespace suri
