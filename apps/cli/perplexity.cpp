#include "tools/perplexity.h"

#include "base/error.h"
#include "cli/adapter_flags.h"
#include "cli/chunk_flags.h"
#include "cli/commands.h"
#include "cli/tool_progress.h"

namespace suri::cli {
namespace {

struct Figure {
  std::string_view key;
  double value;
  double error;
};

std::vector<Figure> figures_of(const TextScores& scores, bool has_reference) {
  const auto exponential = [](std::string_view key, const Mean& mean) {
    return Figure{key, std::exp(mean.value()), std::exp(mean.value()) * mean.error()};
  };
  if (!has_reference) return {exponential("perplexity", scores.surprise)};
  return {exponential("perplexity", scores.surprise),
          exponential("reference_perplexity", scores.reference_surprise),
          {"kl_divergence", scores.divergence.value(), scores.divergence.error()},
          {"top_token_agreement", scores.agreement.value(), scores.agreement.error()}};
}

// A very bad model's perplexity overflows, and JSON has no infinity.
std::string json_figure(double value, int digits) {
  return std::isfinite(value) ? fmt::format("{:.{}g}", value, digits) : "null";
}

void print_scores(const TextScores& scores, bool has_reference, bool json) {
  fmt::print(fmt::runtime(json ? R"({{"tokens": {})" : "tokens                {}\n"),
             scores.surprise.count());
  for (const Figure& figure : figures_of(scores, has_reference)) {
    if (json) {
      fmt::print(R"(, "{0}": {1}, "{0}_error": {2})", figure.key, json_figure(figure.value, 9),
                 json_figure(figure.error, 3));
    } else {
      fmt::print("{:22}{:.6g} +/- {:.2g}\n", figure.key, figure.value, figure.error);
    }
  }
  if (json) fmt::print("}}\n");
}

}  // namespace

int perplexity_command(const Arguments& arguments) {
  std::optional<std::string> reference_path;
  bool json = false;
  Flags flags("perplexity",
              "Measure how well a model predicts a text, and how far it is from a reference model.");
  flags.add("--reference", reference_path, "PATH",
            "also give the KL divergence from this model, and the top-token agreement");
  flags.add_switch("--json", json, "print one JSON object");
  ChunkFlags text(flags);
  const AdapterFlags adapter_flags(flags);
  if (!flags.parse(arguments)) return 0;

  const Checkpoint checkpoint = text.model().open();
  const Chunks chunks = text.read(checkpoint);
  const Model model = build_model(checkpoint, text.model_options());
  std::optional<Model> reference;
  std::optional<Context> reference_context;
  const ContextOptions options = text.context_options();
  if (reference_path) {
    reference = build_model(open_checkpoint(*reference_path), {.context = options.size});
    // It stays on the CPU, so that it takes no room from the model and is the same for every placement.
    reference_context.emplace(*reference, ContextOptions{.size = options.size,
                                                         .snapshot_bytes = 0,
                                                         .threads = options.threads,
                                                         .gpu = {.devices = std::vector<std::string>()}});
  }
  Context context(model, options);
  const AdapterMix adapters = adapter_flags.load(context);
  const TextScores scores = [&] {
    ToolProgress progress("Scoring " + text.path(), "chunks");
    progress.advance(0, chunks.size());
    return score_text(context, adapters, reference ? &*reference_context : nullptr, chunks,
                      [&](uint64_t done, uint64_t total) { progress.advance(done, total); });
  }();
  print_scores(scores, reference.has_value(), json);
  return 0;
}

}  // namespace suri::cli
