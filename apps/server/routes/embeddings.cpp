// /v1/embeddings and llama-server's /embedding.
#include <fmt/ranges.h>
#include <openssl/evp.h>

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "server/routes/generation.h"

namespace suri::server {
namespace {

constexpr size_t kMaxReplyNumbers = size_t{1} << 26;

struct VectorStyle {
  std::string model;  // empty for llama-server's form, which has a list of rows for each input
  size_t width = 0;
  bool is_base64 = false;
};

std::string base64_of(std::span<const float> values) {
  std::string text((values.size_bytes() + 2) / 3 * 4, '\0');
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                  reinterpret_cast<const unsigned char*>(values.data()),
                  static_cast<int>(values.size_bytes()));
  return text;
}

// Written directly: as JSON values the numbers would take several times the memory, and twice the digits.
class VectorPresenter final : public Presenter {
 public:
  explicit VectorPresenter(VectorStyle style) : style_(std::move(style)) {}

  std::string whole(std::span<const Result> results) override {
    const bool is_plain = style_.model.empty();
    std::string list =
        is_plain ? "[" : fmt::format(R"({{"object":"list","model":{},"data":[)", dump(style_.model));
    int64_t tokens = 0;
    for (const Result& result : results) {
      tokens += result.timings.prompt_tokens;
      list += fmt::format(R"({}{{"object":"embedding","index":{},"embedding":{})",
                          result.index == 0 ? "" : ",", result.index, is_plain ? "[" : "");
      for (size_t first = 0; first < result.embedding.size(); first += style_.width) {
        const auto row = std::span(result.embedding).subspan(first, style_.width);
        if (first > 0) list += ',';
        list += style_.is_base64 ? '"' + base64_of(row) + '"' : fmt::format("[{}]", fmt::join(row, ","));
      }
      list += is_plain ? "]}" : "}";
    }
    list += is_plain ? "]" : fmt::format(R"(],"usage":{{"prompt_tokens":{0},"total_tokens":{0}}}}})", tokens);
    return list;
  }

 private:
  VectorStyle style_;
};

HttpResponse embed_inputs(Call& call, bool is_plain) {
  Service& service = call.service;
  Fields& body = call.body;
  EmbeddingRequest request{.pooling = service.options.pooling,
                           .norm = body.within("embd_normalize", -1, 64).value_or(service.options.norm),
                           .adapters = service.read_adapters(body)};
  const bool is_pooled = (request.pooling ? request.pooling : service.model.pooling) != Pooling::kNone;
  if (!is_pooled) {
    if (!is_plain)
      throw ArgumentError(
          "the pooling is none, so there is no one vector; use /embedding, or start the server with "
          "--pooling");
    request.norm = -1;
  }
  const char* field = body.find("content") != nullptr && body.find("input") == nullptr ? "content" : "input";
  for (Prompt& input :
       read_prompts(body.require(field), field, service.lexicon(), {.parse_special = false})) {
    check_length(input.tokens.size(), service, fmt::format("{}[{}]", field, request.inputs.size()));
    request.inputs.push_back({std::move(input.tokens)});
  }
  const int width = service.engine.context().output_width(PassId::kHidden);
  request.dimensions = body.within("dimensions", 1, width).value_or(width);
  size_t rows = 0;
  for (const EmbeddingInput& input : request.inputs) rows += is_pooled ? 1 : input.tokens.size();
  if (rows * request.dimensions > kMaxReplyNumbers)
    reject(field, fmt::format("the reply would have more than the limit of {} numbers", kMaxReplyNumbers));
  const auto format = body.get<std::string>("encoding_format", "float");
  if (format != "float" && format != "base64")
    reject("encoding_format", fmt::format("expected float or base64, not {}", quote(format)));

  const VectorStyle style{is_plain ? "" : service.name(), static_cast<size_t>(request.dimensions),
                          format == "base64"};
  Work work{.results_each = static_cast<int>(request.inputs.size())};
  work.streams.push_back(service.engine.embed(std::move(request)));
  return answer_with(std::move(work), std::make_unique<VectorPresenter>(style), false, service.metrics);
}

}  // namespace

HttpResponse openai_embeddings(Call& call) { return embed_inputs(call, false); }
HttpResponse plain_embeddings(Call& call) { return embed_inputs(call, true); }

}  // namespace suri::server
