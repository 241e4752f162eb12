// A pipeline from the `tokenizer.ggml.*` keys of a GGUF header.

#include <algorithm>
#include <charconv>
#include <cmath>
#include <utility>

#include "base/ascii.h"
#include "base/log.h"
#include "base/naming_errors.h"
#include "formats/metadata.h"
#include "text/character_map.h"
#include "text/named_splits.h"
#include "text/pipeline.h"
#include "text/unicode.h"

namespace suri {
namespace {

// What a kind of tokenizer assumes where the file is silent.
struct GgufDefaults {
  Token bos = kNoToken;
  Token eos = kNoToken;
  bool adds_bos = false;
  bool adds_eos = false;
  bool adds_separator = false;
  bool needs_bos = false;  // whatever the file says
  bool escapes = false;    // tokens are written as in Python's byte strings
};

std::string unescape_spelling(std::string_view text) {
  std::string bytes;
  for (size_t at = 0; at < text.size(); ++at) {
    const bool is_escape = text[at] == '\\' && at + 1 < text.size();
    const char letter = text[at += is_escape];
    uint8_t code = 0;
    if (is_escape && letter == 'x' && at + 2 < text.size()) {
      std::from_chars(&text[at + 1], &text[at + 2] + 1, code, 16);
      bytes += static_cast<char>(code);
      at += 2;
    } else {
      bytes += !is_escape      ? letter
               : letter == 't' ? '\t'
               : letter == 'n' ? '\n'
               : letter == 'r' ? '\r'
                               : letter;
    }
  }
  return bytes;
}

class GgufTokenizerReader {
 public:
  GgufTokenizerReader(const Metadata& metadata, Pipeline& pipeline)
      : metadata_(metadata), pipeline_(pipeline), vocabulary_(pipeline.vocabulary) {}

  void read() {
    const auto model = metadata_.get<std::string>(key("model"));
    if (model == "llama") {
      read_sentence_piece();
    } else if (model == "gpt2") {
      read_bpe(metadata_.get<std::string>(key("pre"), ""));
    } else if (model == "gemma4") {
      read_bpe(model);
    } else if (model == "bert") {
      read_word_piece();
    } else if (model == "t5") {
      read_unigram();
    } else if (model == "rwkv") {
      read_vocabulary({.escapes = true});
      read_frames({});
      pipeline_.model = make_longest_match(vocabulary_, token_id("unknown_token_id"));
    } else if (model == "plamo2") {
      read_vocabulary({.bos = 1, .eos = 2});
      read_frames({});
      pipeline_.model = make_backward_unigram(vocabulary_, scores());
    } else {
      throw UnsupportedError(
          "{}: the tokenizer {} is not supported; known are llama, gpt2, gemma4, bert, t5, rwkv and plamo2",
          place("model"), quote(model));
    }
    read_added_tokens();
  }

 private:
  static std::string key(std::string_view name) { return fmt::format("tokenizer.ggml.{}", name); }
  std::string place(std::string_view name) const {
    return fmt::format("{}: {}", metadata_.source(), key(name));
  }
  bool flag(std::string_view name, bool fallback) const { return metadata_.get<bool>(key(name), fallback); }

  const std::vector<std::string>& strings(std::string_view name) const {
    const auto* array = metadata_.find_array<std::string>(key(name));
    if (array == nullptr) throw FormatError("{} is missing", place(name));
    return *array;
  }

  template <class T>
  std::vector<T> per_token(std::string_view name, size_t count, T fallback) const {
    const auto* array = metadata_.find_array<T>(key(name));
    if (array == nullptr) return std::vector<T>(count, fallback);
    if (array->size() < count)
      throw FormatError("{} has {} entries for {} tokens", place(name), array->size(), count);
    return {array->data(), array->data() + count};
  }

  Token token_id(std::string_view name, Token fallback = kNoToken) const {
    const auto id = metadata_.find<int64_t>(key(name));
    if (!id) return vocabulary_.contains(fallback) ? fallback : kNoToken;
    if (*id == -1 || *id == 0xFFFFFFFF) return kNoToken;  // writers' ways to say "none"
    if (!vocabulary_.contains(*id)) {
      throw FormatError("{} is {}, but the vocabulary has {} tokens", place(name), *id, vocabulary_.size());
    }
    return static_cast<Token>(*id);
  }

  std::vector<double> scores() const {
    std::vector<double> values = per_token<double>("scores", vocabulary_.size(), 0);
    const auto bad =
        std::find_if(values.begin(), values.end(), [](double score) { return std::isnan(score); });
    if (bad != values.end())
      throw FormatError("{}: entry {} is not a number", place("scores"), bad - values.begin());
    return values;
  }

  void read_vocabulary(const GgufDefaults& defaults) {
    const std::vector<std::string>& tokens = strings("tokens");
    if (tokens.empty()) throw FormatError("{} is empty", place("tokens"));
    if (tokens.size() > kMaxVocabularySize) {
      throw LimitError("{} has more than the limit of {} entries", place("tokens"), kMaxVocabularySize);
    }
    const std::vector<int64_t> codes = per_token<int64_t>("token_type", tokens.size(), 1);
    const bool has_types = metadata_.contains(key("token_type"));
    StringList spellings;
    std::vector<TokenType> types(tokens.size());
    for (size_t i = 0; i < tokens.size(); ++i) {
      if (codes[i] < 0 || codes[i] > static_cast<int>(TokenType::kByte)) {
        throw FormatError("{}: token {} has the unknown type {}", place("token_type"), i, codes[i]);
      }
      if (tokens[i].size() > kMaxTokenBytes) {
        throw LimitError("{}: token {} is longer than the limit of {} bytes", place("tokens"), i,
                         kMaxTokenBytes);
      }
      types[i] = static_cast<TokenType>(std::max<int64_t>(codes[i], 1));  // 0 is "undefined"
      if (!has_types && parse_byte_spelling(tokens[i])) types[i] = TokenType::kByte;
      spellings.push_back(defaults.escapes ? unescape_spelling(tokens[i]) : tokens[i]);
    }
    naming_errors(place("tokens"), [&] { vocabulary_ = Vocabulary(std::move(spellings), std::move(types)); });

    const Token bos = token_id("bos_token_id", token_id("cls_token_id", defaults.bos));
    const Token eos = token_id("eos_token_id", defaults.eos);
    if (bos != kNoToken) pipeline_.bos = bos;
    if (eos != kNoToken) pipeline_.eos = eos;
    for (const Token stop : {token_id("eot_token_id"), token_id("eom_token_id")}) {
      if (stop != kNoToken) pipeline_.stops.push_back(stop);
    }
    pipeline_.add_usual_stops(true);
    if (const auto* ids = metadata_.find_array<int64_t>(key("suppress_tokens"))) {
      for (const int64_t id : *ids) {
        if (vocabulary_.contains(id)) pipeline_.suppressed.push_back(static_cast<Token>(id));
      }
    }
  }

  // The token that a flag such as add_bos_token asks for, as a frame of one item or of none.
  Frame wanted(std::string_view name, bool fallback, std::optional<Token> token) const {
    if (!flag(name, fallback && token)) return {};
    if (!token) throw FormatError("{} is true, but the file names no such token", place(name));
    return {{.token = *token}};
  }

  void read_frames(const GgufDefaults& defaults) {
    const Token separator = token_id("seperator_token_id");  // GGUF's spelling
    const Frame start = defaults.needs_bos && pipeline_.bos
                            ? Frame{{.token = *pipeline_.bos}}
                            : wanted("add_bos_token", defaults.adds_bos, pipeline_.bos);
    const Frame end = wanted("add_eos_token", defaults.adds_eos, pipeline_.eos);
    const Frame middle =
        wanted("add_sep_token", defaults.adds_separator, separator != kNoToken ? separator : pipeline_.eos);
    pipeline_.single = join({start, {{.text = 0}}, end});
    pipeline_.pair = join({pipeline_.single, middle, {{.text = 1}}, end});
  }

  static Frame join(std::initializer_list<Frame> frames) {
    Frame joined;
    for (const Frame& frame : frames) joined.insert(joined.end(), frame.begin(), frame.end());
    return joined;
  }

  void read_space_handling(bool prefix_by_default) {
    const std::string mark(kSpaceMark);
    if (const auto* table = metadata_.find_array<int64_t>(key("precompiled_charsmap"));
        table && !table->empty()) {
      naming_errors(place("precompiled_charsmap"), [&] {
        const std::string bytes(table->begin(), table->end());
        pipeline_.normalizer.add(normalizers::character_map(bytes, normalizers::MapRule::kLongestMatch));
      });
    }
    if (flag("remove_extra_whitespaces", false)) pipeline_.normalizer.add(normalizers::squeeze_spaces());
    pipeline_.style = {.space_mark = mark, .leading_space = flag("add_space_prefix", prefix_by_default)};
    if (pipeline_.style.leading_space) pipeline_.normalizer.add(normalizers::prepend(mark));
    pipeline_.normalizer.add(normalizers::replace(" ", mark));
    pipeline_.pre_tokenizer.push_back(word_steps::cut_between_tokens(vocabulary_));
  }

  void read_sentence_piece() {
    const GgufDefaults defaults = {.bos = 1, .eos = 2, .adds_bos = true};
    read_vocabulary(defaults);
    read_frames(defaults);
    read_space_handling(true);
    pipeline_.model = make_scored_bpe(vocabulary_, scores(), token_id("unknown_token_id", 0));
  }

  void read_unigram() {
    const GgufDefaults defaults = {.eos = 1, .adds_eos = true};
    read_vocabulary(defaults);
    read_frames(defaults);
    read_space_handling(false);
    pipeline_.model = make_unigram(vocabulary_, scores(), token_id("unknown_token_id", 2));
  }

  void read_bpe(const std::string& name) {
    if (name.empty()) {
      log(LogLevel::kWarning,
          place("pre") + " is missing, so text may be split wrongly; convert the model again");
    }
    const NamedSplit* split = find_named_split(name.empty() ? "default" : name);
    if (split == nullptr)
      throw UnsupportedError("{}: the pre-tokenizer {} is not supported", place("pre"), quote(name));
    // Early files of Gemma 4 wrongly say that it takes no BOS.
    const GgufDefaults defaults = {
        .adds_bos = split->adds_bos, .adds_separator = split->adds_separator, .needs_bos = name == "gemma4"};
    read_vocabulary(defaults);
    read_frames(defaults);

    if (split->byte_level) {
      pipeline_.style = {.byte_level = true, .leading_space = flag("add_space_prefix", false)};
      if (flag("remove_extra_whitespaces", false)) pipeline_.normalizer.add(normalizers::squeeze_spaces());
      if (pipeline_.style.leading_space) {
        pipeline_.pre_tokenizer.push_back(word_steps::mark_spaces(" ", word_steps::Prefix::kEveryWord));
      }
    } else {
      read_space_handling(false);
    }
    for (const std::string_view pattern : split->patterns) {
      if (!pattern.empty()) pipeline_.pre_tokenizer.push_back(word_steps::split(Regex(pattern)));
    }

    const std::vector<std::string>& pairs = strings("merges");
    Merges merges(pairs.size());
    for (const std::string& pair : pairs) {
      // Converters respell added tokens and keep the merges that made them, so a merge may name no token.
      if (!merges.add(vocabulary_, pair) && pair.find(' ', 1) == std::string::npos) {
        throw FormatError("{}: {} is not two tokens with a space between", place("merges"), quote(pair));
      }
    }
    pipeline_.model = make_bpe(vocabulary_, std::move(merges),
                               {.byte_level = split->byte_level,
                                .ignore_merges = split->ignore_merges,
                                .unknown = split->byte_level ? kNoToken : token_id("unknown_token_id")});
  }

  void read_word_piece() {
    read_vocabulary({.bos = 101});
    const Token separator = token_id("seperator_token_id", pipeline_.eos.value_or(102));
    if (separator == kNoToken) throw FormatError("{} is missing", place("seperator_token_id"));
    // BERT needs [SEP] whatever add_eos_token says: converters write false there.
    pipeline_.single =
        join({wanted("add_bos_token", true, pipeline_.bos), {{.text = 0}, {.token = separator}}});
    pipeline_.pair =
        join({pipeline_.single, {{.text = 1, .segment = 1}, {.token = separator, .segment = 1}}});

    // Most files do not record the case. A vocabulary made from lower-case text has no capitals.
    const std::string mark(kSpaceMark);
    const bool lowercase = flag("normalizer.lowercase", vocabulary_.find_text(mark + "A") == kNoToken);
    normalizers::add_bert_steps(
        pipeline_.normalizer,
        {.strip_accents = flag("normalizer.strip_accents", lowercase), .lowercase = lowercase});
    pipeline_.pre_tokenizer = {word_steps::split_at_whitespace(), word_steps::split_at_punctuation()};
    pipeline_.style = {.space_mark = mark, .leading_space = true};
    const Token unknown = token_id("unknown_token_id", 100);
    naming_errors(place("unknown_token_id"), [&] {
      pipeline_.model = make_word_piece(vocabulary_, {.first_prefix = mark, .unknown = unknown});
    });
  }

  // GGUF has no key for the tokens that swallow white space, so they are known by their model.
  void read_added_tokens() {
    const std::string name = to_lower(metadata_.get<std::string>("general.name", ""));
    const auto architecture = metadata_.get<std::string>("general.architecture", "");
    const auto split = metadata_.get<std::string>(key("pre"), "");
    const bool is_phi3 = name.find("phi-3") != std::string::npos || name.find("phi3") != std::string::npos;
    const bool mask_strips = split.starts_with("jina-v2-") || split == "modern-bert" ||
                             architecture == "nomic-bert-moe" || architecture == "jina-bert-v3";
    std::vector<AddedToken> added;
    for (Token token = 0; token < vocabulary_.size(); ++token) {
      if (!vocabulary_.is_control(token) && vocabulary_.type(token) != TokenType::kUserDefined) continue;
      const std::string_view text = vocabulary_.spelling(token);
      added.push_back(
          {.token = token,
           .spelling = std::string(text),
           .strips_left = mask_strips && (text == "<mask>" || text == "[MASK]"),
           .strips_right = is_phi3 && text != "<unk>" && text != "<s>" && text != "<|endoftext|>"});
    }
    pipeline_.set_added_tokens(std::move(added));
  }

  const Metadata& metadata_;
  Pipeline& pipeline_;
  Vocabulary& vocabulary_;
};

}  // namespace

void load_gguf_tokenizer(const Metadata& metadata, Pipeline& pipeline) {
  GgufTokenizerReader(metadata, pipeline).read();
}

}  // namespace suri
