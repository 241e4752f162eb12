// A pipeline from a Hugging Face folder: tokenizer.json, and the settings in the files beside it.

#include <algorithm>
#include <charconv>
#include <map>
#include <utility>

#include "base/naming_errors.h"
#include "formats/checkpoint.h"
#include "text/json_stages.h"
#include "text/unicode.h"

namespace suri {
namespace {

class FolderTokenizerReader {
 public:
  FolderTokenizerReader(const Checkpoint& checkpoint, Pipeline& pipeline)
      : checkpoint_(checkpoint),
        pipeline_(pipeline),
        vocabulary_(pipeline.vocabulary),
        main_(checkpoint.path + "/tokenizer.json", true),
        config_(checkpoint.path + "/tokenizer_config.json", false),
        special_(checkpoint.path + "/special_tokens_map.json", false) {}

  void read() {
    const JsonField& root = main_.root();
    naming_errors(main_.path(), [&] {
      read_spellings(root["model"]);
      const JsonField list = root["added_tokens"];
      for (size_t i = 0; i < list.size(); ++i)
        read_added_token(list[i], list[i]["id"].integer(kMaxVocabularySize));
    });
    naming_errors(config_.path(), [&] { read_later_added_tokens(config_.root()["added_tokens_decoder"]); });
    build_vocabulary();
    read_ends();
    naming_errors(main_.path(), [&] {
      read_normalizer(root["normalizer"], pipeline_);
      read_model(root["model"], read_pre_tokenizer(root["pre_tokenizer"], pipeline_));
      read_post_processor(root["post_processor"], pipeline_);
      read_decoder(root["decoder"], pipeline_);
      std::vector<AddedToken> added;
      for (auto& entry : added_) added.push_back(std::move(entry.second));
      pipeline_.set_added_tokens(std::move(added));
    });
    if (const Token first = pipeline_.single.front().token; !pipeline_.bos && first != kNoToken)
      pipeline_.bos = first;
    naming_errors(config_.path(), [&] { read_frame_flags(); });
  }

 private:
  // Old files do not name their model.
  static std::string_view model_type(const JsonField& model) {
    if (model["type"]) return model["type"].text();
    return model["merges"] ? "BPE" : model["vocab"].is_list() ? "Unigram" : "WordPiece";
  }

  void set_token(Token token, std::string_view spelling, TokenType type) {
    if (spelling.size() > kMaxTokenBytes) {
      throw LimitError("token {} is longer than the limit of {} bytes", token, kMaxTokenBytes);
    }
    if (token >= std::ssize(types_)) {
      spellings_.resize(token + 1);
      types_.resize(token + 1, TokenType::kUnused);
    }
    spellings_[token] = spelling;
    types_[token] = type;
  }

  void read_spellings(const JsonField& model) {
    const JsonField list = model["vocab"];
    const bool has_bytes = model["byte_fallback"].flag(false);
    const auto add = [&](Token token, std::string_view spelling) {
      set_token(token, spelling,
                has_bytes && parse_byte_spelling(spelling) ? TokenType::kByte : TokenType::kNormal);
    };
    if (model_type(model) == "Unigram") {
      if (list.size() > kMaxVocabularySize) {
        throw LimitError("{} has more than the limit of {} entries", list.path(), kMaxVocabularySize);
      }
      for (size_t i = 0; i < list.size(); ++i) {
        add(static_cast<Token>(i), list[i][size_t{0}].text());
        scores_.push_back(list[i][1].number());
      }
    } else {
      list.for_each_member([&](std::string_view spelling, const JsonField& id) {
        const Token token = id.integer(kMaxVocabularySize);
        if (token < std::ssize(types_) && types_[token] != TokenType::kUnused) {
          throw FormatError("{}: {} and {} both have the id {}", list.path(), quote(spellings_[token]),
                            quote(spelling), token);
        }
        add(token, spelling);
      });
    }
    if (types_.empty()) throw FormatError("{} is missing or empty", list.path());
  }

  void read_added_token(const JsonField& field, Token token) {
    const bool is_special = field["special"].flag(false);
    const std::string_view spelling = field["content"].text();
    // The model's own spelling stays, since merges name it. A byte token stays one.
    const bool is_new = token >= std::ssize(types_) || types_[token] == TokenType::kUnused;
    if (is_new || (spellings_[token] == spelling && types_[token] != TokenType::kByte) || is_special) {
      set_token(token, is_new ? spelling : spellings_[token],
                is_special ? TokenType::kControl : TokenType::kUserDefined);
    }
    added_[token] = {.token = token,
                     .spelling = std::string(spelling),
                     .strips_left = field["lstrip"].flag(false),
                     .strips_right = field["rstrip"].flag(false),
                     .single_word = field["single_word"].flag(false),
                     .normalized = field["normalized"].flag(!is_special)};
  }

  // Fine-tuned models often list new tokens in tokenizer_config.json only.
  void read_later_added_tokens(const JsonField& tokens) {
    tokens.for_each_member([&](std::string_view id, const JsonField& field) {
      size_t token = kMaxVocabularySize;
      if (std::from_chars(id.data(), id.data() + id.size(), token).ptr != id.data() + id.size() ||
          token >= kMaxVocabularySize) {
        throw FormatError("{}: {} is not a token id below {}", tokens.path(), quote(id), kMaxVocabularySize);
      }
      if (!added_.contains(static_cast<Token>(token))) read_added_token(field, static_cast<Token>(token));
    });
  }

  void build_vocabulary() {
    StringList list;
    for (const std::string_view spelling : spellings_) list.push_back(spelling);
    naming_errors(main_.path(), [&] { vocabulary_ = Vocabulary(std::move(list), std::move(types_)); });
  }

  Token find_named(const JsonField& field) const {
    const std::string_view spelling = field.is_object() ? field["content"].text() : field.text();
    const Token token = vocabulary_.find(spelling);
    if (token != kNoToken) return token;
    for (const auto& [id, added] : added_) {
      if (added.spelling == spelling) return id;
    }
    throw FormatError("{}: {} is not in the vocabulary", field.path(), quote(spelling));
  }

  // The token that tokenizer_config.json, or else special_tokens_map.json, gives a role such as eos_token.
  std::optional<Token> token_in_role(std::string_view role) {
    std::optional<Token> token;
    for (const JsonFile* file : {&config_, &special_}) {
      naming_errors(file->path(), [&] {
        const JsonField field = file->root()[role];
        if (!token && field && !(field.is_text() && field.text().empty())) token = find_named(field);
      });
    }
    if (token && added_.contains(*token)) vocabulary_.set_type(*token, TokenType::kControl);
    return token;
  }

  // Configurations keep their class's default ids even where the vocabulary is smaller, so those are passed
  // over.
  std::vector<Token> configured_ids(const std::string& key) const {
    std::vector<Token> tokens;
    for (const auto& [metadata, name] :
         {std::pair(&checkpoint_.generation, key), std::pair(&checkpoint_.metadata, key),
          std::pair(&checkpoint_.metadata, "text_config." + key)}) {
      const MetaValue* value = metadata->find_value(name);
      if (value == nullptr) continue;
      const auto* list = std::get_if<std::vector<int64_t>>(value);
      for (const int64_t id : list != nullptr ? *list : std::vector{metadata->get<int64_t>(name)}) {
        if (vocabulary_.contains(id)) tokens.push_back(static_cast<Token>(id));
      }
      break;
    }
    return tokens;
  }

  void read_ends() {
    pipeline_.bos = token_in_role("bos_token");
    pipeline_.eos = token_in_role("eos_token");
    pipeline_.stops = configured_ids("eos_token_id");
    pipeline_.suppressed = configured_ids("suppress_tokens");
    const std::vector<Token> starts = configured_ids("bos_token_id");
    if (!pipeline_.bos && !starts.empty()) pipeline_.bos = starts[0];
    if (!pipeline_.eos && !pipeline_.stops.empty()) pipeline_.eos = pipeline_.stops[0];
    pipeline_.add_usual_stops(false);
  }

  Merges read_merges(const JsonField& list) const {
    Merges merges(list.size());
    for (size_t i = 0; i < list.size(); ++i) {
      const JsonField merge = list[i];
      if (merge.is_text() && merge.text().starts_with("#version")) continue;
      if (merge.is_text() ? !merges.add(vocabulary_, merge.text())
                          : !merges.add(vocabulary_, merge[size_t{0}].text(), merge[1].text())) {
        throw FormatError("{} does not join two tokens of the vocabulary into a third", merge.path());
      }
    }
    return merges;
  }

  void read_model(const JsonField& model, bool owes_spelling) {
    const std::string_view type = model_type(model);
    if (owes_spelling && type != "BPE") pipeline_.pre_tokenizer.push_back(word_steps::spell_bytes());
    const Token unknown = vocabulary_.find(model["unk_token"].text(""));
    if (type == "BPE") {
      if (model["dropout"] && model["dropout"].number() != 0) model["dropout"].refuse();
      for (const std::string_view affix : {"continuing_subword_prefix", "end_of_word_suffix"}) {
        if (!model[affix].text("").empty()) model[affix].refuse();
      }
      const BpeOptions options = {.byte_level = owes_spelling,
                                  .ignore_merges = model["ignore_merges"].flag(false),
                                  .unknown = unknown,
                                  .fuse_unknown = model["fuse_unk"].flag(false)};
      if (!pipeline_.style.byte_level && !options.ignore_merges) {
        pipeline_.pre_tokenizer.push_back(word_steps::cut_between_tokens(vocabulary_));
      }
      pipeline_.model = make_bpe(vocabulary_, read_merges(model["merges"]), options);
    } else if (type == "WordPiece") {
      WordPieceOptions options = {.later_prefix = std::string(model["continuing_subword_prefix"].text("##")),
                                  .unknown = unknown};
      if (const JsonField limit = model["max_input_chars_per_word"])
        options.max_characters = limit.integer(INT32_MAX);
      pipeline_.style.later_prefix = options.later_prefix;
      pipeline_.style.leading_space = true;
      pipeline_.model = make_word_piece(vocabulary_, std::move(options));
    } else if (type == "Unigram") {
      const Token id = model["unk_id"] ? model["unk_id"].integer(scores_.size()) : kNoToken;
      pipeline_.model = make_unigram(vocabulary_, std::move(scores_), id);
    } else {
      model["type"].refuse();
    }
  }

  // add_bos_token and add_eos_token, where they are given, overrule the post-processor.
  void read_frame_flags() {
    for (const bool at_start : {true, false}) {
      const JsonField flag = config_.root()[at_start ? "add_bos_token" : "add_eos_token"];
      const std::optional<Token> token = at_start ? pipeline_.bos : pipeline_.eos;
      if (!flag) continue;
      const bool wanted = flag.flag(false);
      if (wanted && !token) throw FormatError("{} is true, but no file names such a token", flag.path());
      for (Frame* frame : {&pipeline_.single, &pipeline_.pair}) {
        const FrameItem edge = at_start ? frame->front() : frame->back();
        if (!token || wanted == (edge.token == *token)) continue;
        if (wanted) {
          frame->insert(at_start ? frame->begin() : frame->end(), {.token = *token, .segment = edge.segment});
        } else {
          frame->erase(at_start ? frame->begin() : frame->end() - 1);
        }
      }
    }
  }

  const Checkpoint& checkpoint_;
  Pipeline& pipeline_;
  Vocabulary& vocabulary_;
  JsonFile main_;
  JsonFile config_;
  JsonFile special_;

  // By token, until the vocabulary is built. The spellings lie in the files above.
  std::vector<std::string_view> spellings_;
  std::vector<TokenType> types_;
  std::vector<double> scores_;
  std::map<Token, AddedToken> added_;
};

}  // namespace

void load_folder_tokenizer(const Checkpoint& checkpoint, Pipeline& pipeline) {
  FolderTokenizerReader(checkpoint, pipeline).read();
}

}  // namespace suri
