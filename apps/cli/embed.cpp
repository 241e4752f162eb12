// `suri embed` and `suri rerank`.
#include <fmt/ranges.h>

#include <algorithm>

#include "base/error.h"
#include "cli/adapter_flags.h"
#include "cli/commands.h"
#include "cli/embedding_flags.h"
#include "cli/model_flags.h"
#include "cli/text_list_flags.h"
#include "engine/engine.h"
#include "engine/rerank_prompt.h"
#include "text/prompt_size.h"

namespace suri::cli {
namespace {

// Texts that a decoder reads at once. An encoder batches by tokens alone.
constexpr int kParallelTexts = 16;

ContextOptions batch_options(const ModelFlags& flags) {
  ContextOptions options = flags.context_options();
  options.parallel = kParallelTexts;
  options.snapshot_bytes = 0;
  return options;
}

void check_text_sizes(std::span<const std::string> texts, const Model& model) {
  for (size_t index = 0; index < texts.size(); ++index)
    check_prompt_bytes(texts[index].size(), model.trained_context, fmt::format("input {}", index + 1));
}

std::string format_rows(std::span<const float> values, size_t width, bool as_json, bool as_matrix) {
  std::string text;
  for (; !values.empty(); values = values.subspan(width)) {
    if (!text.empty()) text += as_json ? "," : "\n";
    const std::string row = fmt::format("{}", fmt::join(values.first(width), as_json ? "," : " "));
    text += as_json ? "[" + row + "]" : row;
  }
  return as_json && as_matrix ? "[" + text + "]" : text;
}

void print_embeddings(const std::vector<Result>& results, size_t width, const std::string& format,
                      bool per_token) {
  if (format != "raw") fmt::print("{}", format == "json" ? R"({"object":"list","data":[)" : "[");
  for (const Result& result : results) {
    const std::string rows = format_rows(result.embedding, width, format != "raw", per_token);
    if (format == "raw") {
      fmt::print("{}{}\n", per_token && result.index > 0 ? "\n" : "", rows);
    } else if (format == "array") {
      fmt::print("{}\n{}", result.index > 0 ? "," : "", rows);
    } else {
      fmt::print("{}\n{{\"object\":\"embedding\",\"index\":{},\"embedding\":{}}}",
                 result.index > 0 ? "," : "", result.index, rows);
    }
  }
  if (format != "raw") fmt::print("\n]{}\n", format == "json" ? "}" : "");
}

}  // namespace

int embed_command(const Arguments& arguments) {
  Flags flags("embed", "Turn each text into a vector.");
  const TextListFlags text_flags(flags);
  EmbeddingFlags embedding_flags;
  embedding_flags.add_to(flags);
  std::string format = "raw";
  flags.add("--embd-output-format", format, "FORMAT",
            "raw (default): a line for each; array: JSON; json: as OpenAI's");
  ModelFlags model_flags(flags);
  model_flags.add_size_flags(flags);
  const AdapterFlags adapter_flags(flags);
  if (!flags.parse(arguments)) return 0;
  if (format != "raw" && format != "array" && format != "json") {
    throw ArgumentError("--embd-output-format: unknown format {}; use raw, array or json", quote(format));
  }
  EmbeddingRequest request{.pooling = embedding_flags.pooling(), .norm = embedding_flags.norm};
  const std::vector<std::string> texts = text_flags.read();

  const Checkpoint checkpoint = model_flags.open();
  const Model model = build_model(checkpoint, model_flags.model_options());
  check_text_sizes(texts, model);
  const Tokenizer tokenizer(checkpoint);
  for (const std::string& text : texts)
    request.inputs.push_back({tokenizer.encode(text, {.parse_special = false})});
  const bool per_token = (request.pooling ? request.pooling : model.pooling) == Pooling::kNone;
  Engine engine(model, tokenizer, batch_options(model_flags));
  request.adapters = adapter_flags.load(engine.context());
  print_embeddings(engine.embed(std::move(request)).collect(), engine.context().output_width(PassId::kHidden),
                   format, per_token);
  return 0;
}

int rerank_command(const Arguments& arguments) {
  Flags flags("rerank", "Score how well each text answers a query, and print them with the best first.");
  std::optional<std::string> query;
  bool json = false;
  flags.add("-q,--query", query, "TEXT", "the query");
  const TextListFlags text_flags(flags);
  flags.add_switch("--json", json, "print each index and score as JSON");
  ModelFlags model_flags(flags);
  model_flags.add_size_flags(flags);
  const AdapterFlags adapter_flags(flags);
  if (!flags.parse(arguments)) return 0;
  if (!query) throw ArgumentError("give the query with -q");
  const std::vector<std::string> texts = text_flags.read();

  const Checkpoint checkpoint = model_flags.open();
  const Model model = build_model(checkpoint, model_flags.model_options());
  check_text_sizes(texts, model);
  const Tokenizer tokenizer(checkpoint);
  const RerankPrompt prompt(checkpoint, tokenizer);
  Engine engine(model, tokenizer, batch_options(model_flags));
  EmbeddingRequest request{.adapters = adapter_flags.load(engine.context()), .score = true};
  for (const std::string& text : texts) {
    const std::string name = fmt::format("input {}", request.inputs.size() + 1);
    request.inputs.push_back(prompt.encode(*query, text, engine.context().max_length(), name));
  }
  std::vector<Result> results = engine.embed(std::move(request)).collect();
  const auto score = [&](const Result& result) { return prompt.relevance(result.embedding); };
  std::ranges::stable_sort(results, std::greater{}, score);

  for (const Result& result : results) {
    if (json) {
      fmt::print("{}\n{{\"index\":{},\"score\":{}}}", &result == results.data() ? "[" : ",", result.index,
                 score(result));
    } else {
      fmt::print("{}\t{:.6f}\t{}\n", result.index, score(result), texts[result.index]);
    }
  }
  if (json) fmt::print("\n]\n");
  return 0;
}

}  // namespace suri::cli
