#include "tools/calibration.h"

#include <cmath>
#include <numeric>

#include "base/error.h"

namespace suri {
namespace {

// The matrix that turns hidden states into logits, if there is one.
const Tensor* output_matrix(const Program& program) {
  const auto pass = program.passes.find(PassId::kLogits);
  if (pass == program.passes.end()) return nullptr;
  const Tensor* last = nullptr;
  for (const Node& node : pass->second.nodes) {
    if (const auto* matmul = std::get_if<op::MatMul>(&node.op)) last = &program.weights[matmul->matrix];
  }
  return last;
}

InputTally over_all_heads(const InputTally& tally) {
  InputTally total{std::vector<double>(tally.squares.size() / tally.counts.size()),
                   {std::reduce(tally.counts.begin(), tally.counts.end())}};
  for (size_t i = 0; i < tally.squares.size(); ++i)
    total.squares[i % total.squares.size()] += tally.squares[i];
  return total;
}

}  // namespace

// A decoder stops at its hidden states. They are all that the output layer needs, and that layer is the
// largest.
Importance measure_importance(Context& context, const Checkpoint& stored, const Chunks& chunks,
                              const ChunkProgress& progress) {
  const Model& model = context.model();
  const InputTallies* tallies = context.executor().input_tallies();
  if (tallies == nullptr)
    throw UnsupportedError("the {} back end cannot measure importance", context.backend_name());
  check_chunks_fit(context, chunks);
  const PassId pass = model.decoder_start ? PassId::kLogits : PassId::kHidden;
  const size_t width = context.output_width(pass);
  InputTally hidden{std::vector<double>(width), {0}};
  std::vector<float> rows;
  for (size_t done = 0; const std::vector<Token>& chunk : chunks) {
    Sequence sequence = context.new_sequence();
    if (model.decoder_start) context.decode({&sequence, chunk}, PassId::kSource, {});
    rows.resize(chunk.size() * width);
    context.decode({&sequence, chunk, all_of(chunk)}, pass, rows);
    for (size_t i = 0; i < rows.size(); ++i) hidden.squares[i % width] += rows[i] * rows[i];
    if (!std::isfinite(std::reduce(hidden.squares.begin(), hidden.squares.end())))
      throw FormatError("{}: the values in chunk {} are not finite; see 'suri info --check'", model.path,
                        done + 1);
    hidden.counts[0] += std::ssize(chunk);
    progress(++done, chunks.size());
  }

  Importance importance{.chunks = std::ssize(chunks), .chunk_tokens = std::ssize(chunks.front())};
  if (const Tensor* output = output_matrix(model.program); output != nullptr && pass == PassId::kHidden)
    importance.add(output->name, hidden);
  for (const auto& [id, tally] : *tallies) {
    const bool was_used = std::ranges::any_of(tally.counts, [](int64_t count) { return count > 0; });
    const Tensor* tensor = stored.find(model.program.weights[id].name);
    // Of the parts that a stored tensor is cut into, the last speaks for all: an earlier may be transposed.
    if (was_used && tensor != nullptr)
      importance.tallies[tensor->name] = tensor->rows() == tensor->shape[1] ? over_all_heads(tally) : tally;
  }
  return importance;
}

}  // namespace suri
