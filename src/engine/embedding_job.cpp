#include "engine/embedding_job.h"

#include <algorithm>
#include <cmath>

#include "base/range.h"
#include "text/prompt_size.h"

namespace suri {
namespace {

void append_normalised(std::span<const double> row, int norm, std::vector<float>& target) {
  double length = norm < 0 ? 1 : 0;
  for (const double value : row) {
    if (!std::isfinite(value)) throw Error("the model gave {} in an embedding", value);
    if (norm == 0) length = std::max(length, std::abs(value));
    if (norm > 0) length += std::pow(std::abs(value), norm);
  }
  if (norm > 0) length = std::pow(length, 1.0 / norm);
  for (const double value : row) target.push_back(length > 0 ? static_cast<float>(value / length) : 0);
}

class EmbeddingJob final : public Job {
 public:
  EmbeddingJob(Context& context, std::shared_ptr<Channel> channel, int index, PassId output_pass,
               EmbeddingInput input, Pooling pooling, int norm, int dimensions)
      : Job(context, std::move(channel), index, output_pass),
        pooling_(pooling),
        norm_(norm),
        dimensions_(dimensions) {
    text = std::move(input.tokens);
    if (context.model().segments > 1) segments = std::move(input.segments);
    const auto size = static_cast<int>(text.size());
    wanted_ = {pooling == Pooling::kLast ? size - 1 : 0, pooling == Pooling::kCls ? 1 : size};
    piece_.timings.prompt_tokens = size;
  }

  RowSpan wanted() const override { return wanted_; }

  void consume(int token, std::span<float> row) override {
    if (dimensions_ > 0) row = row.first(dimensions_);
    sums_.resize(row.size());
    const double weight = pooling_ == Pooling::kMean ? 1.0 / static_cast<double>(text.size()) : 1;
    for (size_t i = 0; i < row.size(); ++i) sums_[i] += weight * row[i];
    wanted_.begin = token + 1;
    if (pooling_ == Pooling::kNone || wanted_.begin == wanted_.end) {
      append_normalised(sums_, norm_, piece_.embedding);
      sums_.clear();
    }
    if (wanted_.begin == wanted_.end) finish(Finish::kEnd);
  }

 private:
  Pooling pooling_;
  int norm_;
  int dimensions_;
  RowSpan wanted_;
  std::vector<double> sums_;
};

Pooling choose_pooling(const Model& model, const EmbeddingRequest& request) {
  if (request.score && request.pooling) throw ArgumentError("a classifier does its own pooling");
  if (request.pooling) return *request.pooling;
  if (!request.score && !model.pooling_refusal.empty()) throw UnsupportedError("{}", model.pooling_refusal);
  return model.pooling.value_or(!model.bidirectional ? Pooling::kLast
                                : request.score      ? Pooling::kCls
                                                     : Pooling::kMean);
}

void check_embedding_input(const Context& context, const EmbeddingInput& input, size_t index) {
  if (input.tokens.empty()) throw ArgumentError("input {} is empty", index + 1);
  check_prompt_tokens(input.tokens.size(), context.max_length(), fmt::format("input {}", index + 1));
  context.check_tokens(input.tokens);
  const auto is_known = [&](int segment) {
    return segment >= 0 && (segment < context.model().segments || context.model().segments < 2);
  };
  if (!input.segments.empty() &&
      (input.segments.size() != input.tokens.size() || !std::ranges::all_of(input.segments, is_known))) {
    throw ArgumentError("input {} needs a segment id below {} for each token", index + 1,
                        context.model().segments);
  }
}

}  // namespace

Submission prepare_embedding(Context& context, EmbeddingRequest request) {
  const PassId pass = request.score ? PassId::kScore : PassId::kHidden;
  check_range("the dimensions", request.dimensions, 0, context.output_width(pass));
  const Pooling pooling = choose_pooling(context.model(), request);
  context.check_adapters(request.adapters);
  check_range("the norm", request.norm, -1, 64);
  const auto count = static_cast<int>(request.inputs.size());
  auto channel = std::make_shared<Channel>(count);
  Submission submission{.stream = Stream(channel)};
  for (int index = 0; index < count; ++index) {
    check_embedding_input(context, request.inputs[index], index);
    submission.jobs.push_back(
        std::make_unique<EmbeddingJob>(context, channel, index, pass, std::move(request.inputs[index]),
                                       pooling, request.score ? -1 : request.norm, request.dimensions));
    submission.jobs.back()->adapters = request.adapters;
  }
  return submission;
}

}  // namespace suri
