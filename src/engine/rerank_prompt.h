#pragma once

#include "engine/request.h"
#include "text/tokenizer.h"

namespace suri {

// How a reranker wants a query and a document, and how to read its classifier's outputs.
class RerankPrompt {
 public:
  RerankPrompt(const Checkpoint& checkpoint, const Tokenizer& tokenizer);

  // Through the model's rerank template if it has one, and else as the tokenizer's pair of texts. A pair
  // that is too long for `context` is refused as `name`.
  EmbeddingInput encode(std::string_view query, std::string_view document, int context,
                        std::string_view name) const;

  // For the list `field` of a request. The query is tokenized with each, so their product has a limit.
  std::vector<EmbeddingInput> encode_all(std::string_view query, std::span<const std::string> documents,
                                         int context, std::string_view field) const;

  // The logit of being relevant: the only output, or of two the positive label's minus the other's.
  float relevance(std::span<const float> outputs) const;

 private:
  std::vector<Token> fill_template(std::string_view query, std::string_view document, int context,
                                   std::string_view name) const;

  const Tokenizer& tokenizer_;
  std::string path_;
  std::optional<std::string> template_;
  int positive_label_ = 1;
};

}  // namespace suri
