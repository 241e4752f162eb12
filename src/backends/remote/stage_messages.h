#pragma once

#include "backends/remote/messenger.h"
#include "graph/backend.h"
#include "graph/split.h"

// Rank 0 tells each rank what to do, in one ordered line. Values go straight from the rank of one leg to that
// of the next, under that leg's tag, and the last leg reports to rank 0 as if to one more.
namespace suri::remote {

inline constexpr int kOrderTag = 1;
inline constexpr int kReplyTag = 2;
inline constexpr int kFirstLegTag = 3;

// All but the last are followed by the executor's number.
enum class Order {
  kLoad,
  kUnload,
  kStep,
  kLoadAdapter,
  kDropAdapter,
  kCopyPage,
  kCopySlot,
  kReadRows,
  kWriteRows,
  kReadBlock,
  kWriteBlock,
  kEnd
};

// These serve both a writer and a reader.
void capacity_fields(auto& message, auto& capacity) {
  message(capacity.tokens, capacity.context, capacity.pages, capacity.slots, capacity.key_type,
          capacity.value_type);
}

void weight_option_fields(auto& message, auto& options) {
  message(options.use_file, options.lock, options.interleave, options.resident_bytes);
}

void write_adapter(MessageWriter& message, const AdapterWeights& weights);
AdapterWeights read_adapter(MessageReader& message);

// A step, or some of its tokens, that holds its own arrays.
class HeldStep {
 public:
  using Adapters = std::function<const LoadedAdapter*(uint64_t number)>;

  static void write(MessageWriter& message, const Step& step, RowSpan tokens,
                    const std::function<uint64_t(const LoadedAdapter*)>& number_of);
  HeldStep(MessageReader& message, const Adapters& adapter_of);
  HeldStep(const HeldStep&) = delete;
  HeldStep& operator=(const HeldStep&) = delete;

  Step step;

 private:
  std::vector<Token> tokens_;
  std::vector<float> embeddings_;
  std::vector<float> hidden_;
  std::vector<Position> positions_;
  std::vector<int> segments_;
  std::vector<int> outputs_;
  std::vector<Range> ranges_;
  std::vector<std::vector<std::vector<PageId>>> pages_;
  std::vector<std::vector<ScaledAdapter>> adapters_;
};

// One rank's part in a step: its legs, and the values that they take and pass on.
class LegRunner {
 public:
  LegRunner(Messenger& messenger, const SplitProgram& program, Executor* own)
      : messenger_(messenger), program_(program), own_(own), exchange_(program.exchange_floats) {}

  // The first leg from `leg` on that the step needs; their count if there is none.
  size_t next_leg(const Step& step, size_t leg) const;

  // Runs this rank's legs among [first, end). Only rank 0 gives `output`; once `end` is past the last leg, it
  // waits for the report.
  void run(const Step& step, size_t first, size_t end, std::span<float> output = {});

 private:
  const std::vector<Leg>& legs(const Step& step) const { return program_.legs.at(step.pass); }
  void take_values(const Step& step, size_t from, size_t to, std::span<float> output);
  void pass_values(const Step& step, size_t from, std::span<const float> output);

  Messenger& messenger_;
  const SplitProgram& program_;
  Executor* own_;
  std::vector<float> exchange_;
  std::vector<float> output_;
};

}  // namespace suri::remote
