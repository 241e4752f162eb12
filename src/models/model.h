#pragma once

#include <climits>
#include <optional>
#include <string>
#include <vector>

#include "base/types.h"
#include "formats/checkpoint.h"
#include "graph/program.h"

namespace suri {

inline constexpr int kMaxExperts = 4096;  // in a layer; to route and to patch them is quadratic

// Each replaces the model's own setting.
struct RopeOverrides {
  std::optional<std::string> scaling;  // none, linear or yarn
  std::optional<float> base;
  std::optional<float> factor;  // how many times longer the context becomes
  std::optional<int> original_context;
  std::optional<float> yarn_extrapolation;  // 0 interpolates every pair; 1 leaves the fast ones alone
  std::optional<float> yarn_attention;      // multiplies the magnitude
  std::optional<float> yarn_beta_fast;
  std::optional<float> yarn_beta_slow;

  bool operator==(const RopeOverrides&) const = default;
};

struct ModelOptions {
  std::vector<std::string> overrides;   // KEY=TYPE:VALUE, with GGUF's keys
  std::optional<std::string> quantize;  // the name of a QuantMix
  RopeOverrides rope;
  int context = 0;  // the longest text that will be read, if known; LongRoPE has other factors for short ones
  bool drafts = false;  // also load the NextN layer, if there is one, as PassId::kDraft
};

// How the hidden states of a text become one vector.
enum class Pooling { kNone, kMean, kCls, kLast };

// From "none", "mean", "cls" or "last", and back. `origin` is the flag or the field that an error names.
Pooling pooling_named(std::string_view name, std::string_view origin);
std::string_view pooling_name(Pooling pooling);

// What a checkpoint computes. It holds no weights, only the means to read them.
struct Model {
  std::string path;
  ModelOptions options;  // that it was built with
  std::string architecture;
  Program program;
  int vocabulary = 0;
  int trained_context = 0;             // the longest sequence, after any rope scaling that was asked for
  bool bidirectional = false;          // the tokens of kHidden, kScore and kSource must come in one range
  bool absolute_positions = false;     // positions are mixed into the state, which so cannot be shifted
  std::optional<Token> decoder_start;  // the first token of an encoder-decoder's reply
  std::optional<Pooling> pooling;      // the model's own; for kScore, kCls or kLast
  bool normalises = false;             // its own pipeline ends by scaling the pooled vector to length 1
  std::string pooling_refusal;         // if not empty, why its own pooling cannot be followed
  int segments = 0;
  StateId first_drafting_rows = INT_MAX;  // the states of a NextN layer come last, and change no result
  std::string settings;  // with the tensors as the checkpoint has them, these tell models apart
  std::vector<Tensor> stored_tensors;
  CheckpointFormat stored_format = CheckpointFormat::kGguf;
  Metadata stored_keys{""};          // without the tokenizer's
  std::vector<std::string> skipped;  // starts of the GGUF names of tensors that it may do without
  int64_t parameters = 0;
  size_t weight_bytes = 0;

  bool generates() const {
    return program.passes.contains(PassId::kLogits) && (!bidirectional || decoder_start);
  }
};

// A Hugging Face folder under GGUF's keys and tensor names, without its tokenizer. No tensor is read.
Checkpoint import_folder(const Checkpoint& folder);

// Checks every setting and every tensor's shape. Whatever is not implemented is refused by name.
Model build_model(const Checkpoint& checkpoint, const ModelOptions& options = {});

}  // namespace suri
