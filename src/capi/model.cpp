// Opening a model, and its tokens.
#include "capi/model.h"

#include "text/detokenizer.h"
#include "text/vocabulary.h"

using namespace suri;
using namespace suri::capi;

namespace {

ModelOptions model_options_of(const suri_model_options& given) {
  ModelOptions options;
  for (const char* assignment : required_span(given.overrides, given.override_count, "options.overrides"))
    options.overrides.push_back(required_text(assignment, "options.overrides"));
  if (given.quantize != nullptr) options.quantize = given.quantize;
  return options;
}

void check_flags(uint32_t flags, uint32_t known) {
  if ((flags & ~known) != 0) throw UnsupportedError("flags: {:#x} is not known", flags & ~known);
}

}  // namespace

suri_model::suri_model(const std::string& path, const suri_model_options& given)
    : options(model_options_of(given)),
      checkpoint(open_checkpoint(path, options.overrides)),
      outline(given.tokenizer_only ? std::nullopt : std::optional(build_model(checkpoint, options))),
      tokenizer(checkpoint),
      indexed(tokenizer),
      formats(checkpoint, tokenizer,
              given.chat_template ? std::optional(chat_template_from(given.chat_template, "chat_template"))
                                  : std::nullopt),
      sampling(recommended_sampling(checkpoint)) {}

std::shared_ptr<const ChatFormat> suri_model::format_for(const std::string& name_or_source) {
  const std::lock_guard lock(mutex_);
  if (!last_format_ || name_or_source != last_source_) {
    last_format_ =
        std::make_shared<ChatFormat>(chat_template_from(name_or_source, "chat_template"), tokenizer);
    last_source_ = name_or_source;
  }
  return last_format_;
}

suri_status suri_model_open(const char* path, const suri_model_options* options, suri_model** out) {
  return produce(
      out, [&] { return new suri_model(required_text(path, "path"), read_struct(options, "options")); });
}

suri_status suri_tokenize(suri_model* model, const char* text, size_t text_size, uint32_t flags,
                          suri_buffer** out) {
  return produce(out, [&] {
    check_flags(flags, SURI_TOKENIZE_ADD_SPECIAL | SURI_TOKENIZE_PARSE_SPECIAL);
    const EncodeOptions options{(flags & SURI_TOKENIZE_ADD_SPECIAL) != 0,
                                (flags & SURI_TOKENIZE_PARSE_SPECIAL) != 0};
    const std::span bytes = required_span(text, text_size, "text");
    return array_buffer(required(model, "model").tokenizer.encode({bytes.data(), bytes.size()}, options));
  });
}

suri_status suri_detokenize(suri_model* model, const suri_token* tokens, size_t count, uint32_t flags,
                            suri_buffer** out) {
  return produce(out, [&] {
    check_flags(flags, SURI_DETOKENIZE_SHOW_CONTROL | SURI_DETOKENIZE_CONTINUES);
    const Lexicon lexicon = required(model, "model").lexicon();
    for (const Token token : required_span(tokens, count, "tokens")) check_token(token, lexicon, "tokens");
    return buffer_of(detokenize(lexicon.tokenizer, {tokens, count},
                                {.show_control = (flags & SURI_DETOKENIZE_SHOW_CONTROL) != 0,
                                 .starts_text = (flags & SURI_DETOKENIZE_CONTINUES) == 0}));
  });
}

suri_status suri_token_describe(suri_model* model, suri_token token, suri_token_info* info) {
  return guarded([&] {
    const Lexicon lexicon = required(model, "model").lexicon();
    check_token(token, lexicon, "token");
    const size_t size =
        std::min(check_struct_size(&required(info, "info"), kFirstSize<suri_token_info>, SIZE_MAX, "info"),
                 sizeof *info);
    const Vocabulary& vocabulary = lexicon.tokenizer.vocabulary();
    const bool is_padding = !vocabulary.contains(token);
    const std::string_view piece = lexicon.tokenizer.piece(token);
    const std::string_view spelling = is_padding ? "" : vocabulary.spelling(token);
    const auto* scores = model->checkpoint.metadata.find_array<double>("tokenizer.ggml.scores");
    const suri_token_info found{
        .size = size,
        .piece = piece.empty() ? "" : piece.data(),
        .piece_size = piece.size(),
        .spelling = spelling.empty() ? "" : spelling.data(),
        .spelling_size = spelling.size(),
        .type = static_cast<int32_t>(is_padding ? TokenType::kUnused : vocabulary.type(token)),
        .score = scores != nullptr && token < std::ssize(*scores) ? static_cast<float>((*scores)[token]) : 0,
        .ends_generation = lexicon.tokenizer.ends_generation(token)};
    std::memcpy(info, &found, size);
  });
}
