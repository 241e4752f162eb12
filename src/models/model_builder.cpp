#include "models/model_builder.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/error.h"

namespace suri {

ModelBuilder::ModelBuilder(const Checkpoint& checkpoint, Settings settings, const ModelOptions& options)
    : Scope(*this, ""),
      settings_(std::move(settings)),
      options_(options),
      weights_(checkpoint, options.quantize, graph_),
      model_{.path = checkpoint.path, .architecture = std::string(settings_.architecture())} {
  if (checkpoint.tensors().empty())
    throw FormatError("the file has no tensors; it may hold only a vocabulary");
  const int64_t context = settings_.find<int64_t>("context_length").value_or(0);
  if (context < 1) throw FormatError("{} is missing or below 1", settings_.full_key("context_length"));
  model_.trained_context = static_cast<int>(std::min<int64_t>(context, kMaxContext));
}

Layers ModelBuilder::layers(const std::string& stack, std::string_view count_key) {
  const int stored = settings_.count(count_key);
  const int drafting = settings_.count_or_zero("nextn_predict_layers");
  if (stored > kMaxLayers) throw LimitError("{} layers are more than the limit of {}", stored, kMaxLayers);
  if (drafting >= stored) throw FormatError("{} of its {} layers are NextN layers", drafting, stored);
  std::vector<Layer> result;
  result.reserve(stored);
  for (int index = 0; index < stored - drafting; ++index) result.emplace_back(*this, stack, index);
  for (int index = stored - drafting; index < stored; ++index) skip(fmt::format("{}.{}.", stack, index));
  return Layers(std::move(result));
}

Value ModelBuilder::embed(std::string_view name) {
  const WeightId table = weight(fmt::format("{}.weight", name),
                                {settings_.count("embedding_length"), kAnySize}, Precision::kHigh);
  model_.vocabulary = static_cast<int>(graph_.weight(table).rows());
  return graph_.add(op::Embed{table});
}

Value ModelBuilder::embed_positions(std::string_view name) {
  const WeightId table =
      weight(fmt::format("{}.weight", name), {settings_.count("embedding_length"), kAnySize});
  model_.trained_context = std::min(model_.trained_context, static_cast<int>(graph_.weight(table).rows()));
  model_.absolute_positions = true;
  return graph_.add(op::Embed{table, op::Embed::Index::kPosition});
}

Value ModelBuilder::embed_segments(std::string_view name) {
  const WeightId table =
      weight(fmt::format("{}.weight", name), {settings_.count("embedding_length"), kAnySize});
  model_.segments = static_cast<int>(graph_.weight(table).rows());
  return graph_.add(op::Embed{table, op::Embed::Index::kSegment});
}

StateId ModelBuilder::bidirectional_rows(const RowState& rows) {
  model_.bidirectional = true;
  const auto [entry, is_new] = bidirectional_rows_.try_emplace({rows.heads, rows.key_size, rows.value_size});
  if (is_new) entry->second = graph_.add_rows(rows, {Retention::Kind::kStep});
  return entry->second;
}

void ModelBuilder::note_rope(double length) {
  rotates_ = true;
  model_.trained_context = static_cast<int>(std::clamp<double>(length, model_.trained_context, kMaxContext));
}

void ModelBuilder::limit_context(int length) {
  model_.trained_context = std::min(model_.trained_context, length);
  model_.settings = fmt::format("limited to {}\n", length);
}

// cls.output gives the scores, after BERT's pooler, cls, if there is one. Older files call a lone classifier
// cls; it is told from a lone pooler by its shape.
void ModelBuilder::add_classifier(Value x, Pooling pooled) {
  if (!has("cls") && !has("cls.output")) return;
  Value scores = has("cls") ? linear("cls", x, kAnySize, Precision::kFull) : x;
  if (has("cls.output")) {
    if (has("cls")) scores = activate(Activation::kTanh, scores);
    scores = linear("cls.output", scores, kAnySize, Precision::kFull);
  } else if (scores.width() == x.width()) {
    return;
  }
  graph_.add_pass(PassId::kScore, scores);
  model_.pooling = pooled;
}

Value ModelBuilder::output_layer(Value x, const OutputOptions& options) {
  const WeightId matrix = weight(has("output") ? "output.weight" : "token_embd.weight",
                                 {x.width(), model_.vocabulary}, Precision::kHigh);
  // The last hidden state has the largest outliers, and no later layer averages its rounding away.
  const op::MatMul output{.matrix = matrix, .bias = bias("output", model_.vocabulary), .fine_input = true};
  Value logits = graph_.add(output, {x * options.scale});
  if (options.softcap > 0)
    logits = activate(Activation::kTanh, logits * (1 / options.softcap)) * options.softcap;
  return logits;
}

void ModelBuilder::hidden(Value x, Pooling pooled) {
  graph_.add_pass(PassId::kHidden, x);
  add_classifier(x, pooled);
}

void ModelBuilder::logits(Value x, const OutputOptions& options) {
  hidden(x, Pooling::kLast);
  // A decoder that was made bidirectional, or saved without its output layer, gives hidden states only.
  if (model_.bidirectional) {
    skip("output.");
  } else if (has("output") || settings_.flag("tied_output", true)) {
    graph_.add_pass(PassId::kLogits, output_layer(x, options));
  }
}

std::optional<Layer> ModelBuilder::drafting_layer() {
  const int drafting = settings_.count_or_zero("nextn_predict_layers");
  if (drafting == 0 || !options_.drafts || !graph_.program().passes.contains(PassId::kLogits))
    return std::nullopt;
  const Layer layer(*this, "blk", settings_.count("block_count") - drafting);
  if (!layer.has("nextn.eh_proj")) return std::nullopt;  // it was pruned from the file
  graph_.clear_ops();
  graph_.add_pass(PassId::kHead,
                  output_layer(graph_.add(op::Hidden{settings_.count("embedding_length")}), {}));
  graph_.clear_ops();
  model_.first_drafting_rows = static_cast<StateId>(graph_.program().state.rows.size());
  return layer;
}

void ModelBuilder::draft_logits(Value x) { graph_.add_pass(PassId::kDraft, join(x, output_layer(x, {}))); }

void ModelBuilder::end_source() {
  graph_.add_pass(PassId::kSource, {});
  graph_.clear_ops();
}

void ModelBuilder::reply_logits(Value x, const OutputOptions& options) {
  constexpr std::string_view kStart = "decoder_start_token_id";
  model_.decoder_start = settings_.count_or_zero(kStart);
  if (*model_.decoder_start >= model_.vocabulary) {
    throw FormatError("{} is {}, but there are {} tokens", settings_.full_key(kStart), *model_.decoder_start,
                      model_.vocabulary);
  }
  graph_.add_pass(PassId::kLogits, output_layer(x, options));
}

void ModelBuilder::read_pooling() {
  constexpr Pooling kByNumber[] = {Pooling::kNone, Pooling::kMean, Pooling::kCls, Pooling::kLast};
  constexpr int64_t kRank = 4;
  const int64_t type = settings_.find<int64_t>("pooling_type").value_or(-1);
  if (model_.pooling || type < 0) return;  // a classifier decides for itself
  if (type < std::ssize(kByNumber)) {
    model_.pooling = kByNumber[type];
  } else {
    model_.pooling_refusal =
        fmt::format("{}: {} = {} {}", model_.path, settings_.full_key("pooling_type"), type,
                    type == kRank ? "needs a classifier, and there is none" : "is not supported");
  }
}

// The rotations are listed too, since they may come from context_length or from a tensor that is not bound.
Model ModelBuilder::finish() {
  settings_.refuse_unread();

  weights_.refuse_unused();
  if (!rotates_ && options_.rope != RopeOverrides{}) {
    throw ArgumentError("{}: rope settings were given, but this model rotates no positions", model_.path);
  }
  read_pooling();
  for (const std::string& assignment : options_.overrides) settings_.refuse_idle_override(assignment);

  model_.program = graph_.finish();
  if (model_.bidirectional && !model_.program.state.blocks.empty()) {
    throw UnsupportedError("{} = false is not supported with recurrent layers",
                           settings_.full_key("attention.causal"));
  }
  model_.parameters = weights_.parameters();
  model_.weight_bytes = weights_.bytes();
  return std::move(model_);
}

}  // namespace suri
