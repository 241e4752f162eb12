#include "tools/perplexity.h"

#include <algorithm>
#include <optional>

#include "base/error.h"
#include "base/thread_pool.h"

namespace suri {
namespace {

constexpr size_t kScoredRows = 128;  // of logits that are held at a time

// Reads one chunk with one model.
class ChunkReader {
 public:
  ChunkReader(Context& context, const AdapterMix* adapters, std::span<const Token> unscored)
      : context_(context),
        adapters_(adapters),
        sequence_(context.new_sequence()),
        width_(context.output_width(PassId::kLogits)) {
    if (context.model().decoder_start)
      throw UnsupportedError("{}: an encoder-decoder has no perplexity on plain text", context.model().path);
    context.decode({.sequence = &sequence_, .tokens = unscored, .adapters = adapters_}, PassId::kLogits, {});
  }

  void read(std::span<const Token> tokens, std::vector<float>& logits) {
    logits.resize(tokens.size() * width_);
    context_.decode(
        {.sequence = &sequence_, .tokens = tokens, .outputs = all_of(tokens), .adapters = adapters_},
        PassId::kLogits, logits);
    logits_ = logits;
  }

  std::span<const float> row(size_t index) const { return logits_.subspan(index * width_, width_); }

 private:
  Context& context_;
  const AdapterMix* adapters_;
  Sequence sequence_;
  size_t width_;
  std::span<const float> logits_;
};

struct Distribution {
  ptrdiff_t top;
  double log_total;        // of the exponentials of the logits
  double mean_difference;  // of those logits less the others, under this distribution
};

Distribution distribution_of(std::span<const float> logits, std::span<const float> others) {
  const auto top = std::ranges::max_element(logits);
  double total = 0;
  double difference = 0;
  for (size_t i = 0; i < logits.size(); ++i) {
    const double weight = std::exp(logits[i] - *top);
    total += weight;
    difference += weight * (logits[i] - others[i]);
  }
  return {top - logits.begin(), *top + std::log(total), difference / total};
}

struct TokenScores {
  double surprise, reference_surprise, divergence;
  bool agrees;
};

// Without a reference, its logits are empty.
TokenScores score_token(Token token, std::span<const float> logits, std::span<const float> reference) {
  const Distribution own = distribution_of(logits, logits);
  if (reference.empty()) return {own.log_total - logits[token]};
  const Distribution other = distribution_of(reference, logits);
  return {own.log_total - logits[token], other.log_total - reference[token],
          other.mean_difference + own.log_total - other.log_total, own.top == other.top};
}

}  // namespace

TextScores score_text(Context& context, const AdapterMix& adapters, Context* reference, const Chunks& chunks,
                      const ChunkProgress& progress) {
  if (reference != nullptr && reference->model().vocabulary != context.model().vocabulary) {
    throw ArgumentError("{} has {} tokens, but the reference {} has {}", context.model().path,
                        context.model().vocabulary, reference->model().path, reference->model().vocabulary);
  }
  check_chunks_fit(context, chunks);
  if (reference != nullptr) check_chunks_fit(*reference, chunks);
  ThreadPool threads(context.threads());
  TextScores scores;
  std::vector<float> logits;
  std::vector<float> reference_logits;
  for (size_t done = 0; const std::span<const Token> chunk : chunks) {
    context.check_tokens(chunk);
    ChunkReader own(context, &adapters, chunk.first(chunk.size() / 2));
    std::optional<ChunkReader> other;
    if (reference != nullptr) other.emplace(*reference, nullptr, chunk.first(chunk.size() / 2));
    for (size_t first = chunk.size() / 2; first + 1 < chunk.size(); first += kScoredRows) {
      const std::span<const Token> tokens =
          chunk.subspan(first, std::min(kScoredRows, chunk.size() - 1 - first));
      own.read(tokens, logits);
      if (other) other->read(tokens, reference_logits);
      std::vector<TokenScores> found(tokens.size());
      threads.for_each(static_cast<int>(tokens.size()), [&](int row, int /*thread*/) {
        found[row] = score_token(chunk[first + row + 1], own.row(row),
                                 other ? other->row(row) : std::span<const float>());
      });
      for (const TokenScores& token : found) {
        if (!std::isfinite(token.surprise + token.divergence)) {
          const Model& faulty = (std::isfinite(token.reference_surprise) ? context : *reference).model();
          throw FormatError("{}: the logits in chunk {} are not finite; see 'suri info --check'", faulty.path,
                            done + 1);
        }
        scores.surprise.add(token.surprise);
        scores.reference_surprise.add(token.reference_surprise);
        scores.divergence.add(token.divergence);
        scores.agreement.add(token.agrees ? 1 : 0);
      }
    }
    progress(++done, chunks.size());
  }
  return scores;
}

}  // namespace suri
