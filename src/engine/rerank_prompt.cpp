#include "engine/rerank_prompt.h"

#include "base/error.h"
#include "text/prompt_size.h"

namespace suri {

RerankPrompt::RerankPrompt(const Checkpoint& checkpoint, const Tokenizer& tokenizer)
    : tokenizer_(tokenizer),
      path_(checkpoint.path),
      template_(checkpoint.metadata.find<std::string>("tokenizer.chat_template.rerank")) {
  const Metadata& keys = checkpoint.metadata;
  const auto* labels = keys.find_array<std::string>(keys.get<std::string>("general.architecture", "") +
                                                    ".classifier.output_labels");
  const std::string first =
      labels != nullptr && !labels->empty() ? labels->front() : keys.get<std::string>("id2label.0", "");
  if (first == "yes") positive_label_ = 0;
}

EmbeddingInput RerankPrompt::encode(std::string_view query, std::string_view document, int context,
                                    std::string_view name) const {
  check_prompt_bytes(query.size() + document.size(), context, name);
  EmbeddingInput input;
  input.tokens = template_ ? fill_template(query, document, context, name)
                           : tokenizer_.encode_pair(query, document, &input.segments);
  check_prompt_tokens(input.tokens.size(), context, name);
  return input;
}

std::vector<EmbeddingInput> RerankPrompt::encode_all(std::string_view query,
                                                     std::span<const std::string> documents, int context,
                                                     std::string_view field) const {
  constexpr size_t kMostMebibytes = 64;
  if (query.size() * documents.size() > kMostMebibytes << 20)
    throw LimitError("query: its bytes times the documents are more than the limit of {} MiB",
                     kMostMebibytes);
  std::vector<EmbeddingInput> inputs;
  for (const std::string& document : documents)
    inputs.push_back(encode(query, document, context, fmt::format("{}[{}]", field, inputs.size())));
  return inputs;
}

std::vector<Token> RerankPrompt::fill_template(std::string_view query, std::string_view document, int context,
                                               std::string_view name) const {
  std::string text;
  std::vector<ByteRange> literal;
  const auto fill = [&](std::string_view& rest, std::string_view mark, std::string_view value) {
    if (!rest.starts_with(mark)) return false;
    rest.remove_prefix(mark.size());
    if (!value.empty()) literal.push_back({text.size(), text.size() + value.size()});
    text += value;
    check_prompt_bytes(text.size(), context, name);  // a template may repeat its marks
    return true;
  };
  for (std::string_view rest = *template_; !rest.empty();) {
    if (fill(rest, "{query}", query) || fill(rest, "{document}", document)) continue;
    text += rest.front();
    rest.remove_prefix(1);
  }
  return tokenizer_.encode(text, {.add_special = false, .literal = literal});
}

float RerankPrompt::relevance(std::span<const float> outputs) const {
  if (outputs.size() == 1) return outputs[0];
  if (outputs.size() == 2) return outputs[positive_label_] - outputs[1 - positive_label_];
  throw UnsupportedError("{}: the classifier has {} labels, and a reranker has one or two", path_,
                         outputs.size());
}

}  // namespace suri
