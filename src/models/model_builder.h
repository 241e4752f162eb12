#pragma once

#include <array>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "models/settings.h"
#include "models/weight_binder.h"

namespace suri {

class ModelBuilder;

// Records ops whose tensors' names share a prefix. A `name` stands for NAME.weight and, if present,
// NAME.bias.
class Scope {
 public:
  Scope(ModelBuilder& model, std::string prefix) : model_(&model), prefix_(std::move(prefix)) {}

  ModelBuilder& model() const { return *model_; }
  const Settings& settings() const;
  ProgramBuilder& graph() const;

  bool has(std::string_view name) const { return has_tensor(std::string(name) + ".weight"); }
  bool has_tensor(const std::string& name) const;
  Tensor tensor(const std::string& name, const Shape& shape, Precision precision = Precision::kFull) const;
  WeightId weight(const std::string& name, const Shape& shape, Precision precision = Precision::kFull) const;
  WeightId bias(std::string_view name, int64_t size) const;  // kAbsent if there is none

  // A tensor of any shape with this many values, by its whole name; and values as the same row for each
  // token.
  std::vector<float> floats(const std::string& name, int64_t count) const;
  Value constant(std::span<const float> values) const;
  Value constant(const std::string& name, int64_t count) const { return constant(floats(name, count)); }

  // Lets the tensors whose names start so go unused.
  void skip(const std::string& start) const;

  // Over the whole row, or over each run of `size` values with one gain for all.
  Value rms_norm(std::string_view name, Value x, int size = 0) const;
  Value plain_rms_norm(Value x, int size = 0) const;  // without a gain
  Value layer_norm(std::string_view name, Value x) const;

  Value linear(std::string_view name, Value x, int64_t width, Precision precision = Precision::kAny) const;

  // The projection by some rows of NAME, which has `total`: output i is its row `source_row(i)`.
  Value picked_linear(std::string_view name, Value x, int64_t total, int64_t width,
                      const std::function<int64_t(int64_t)>& source_row) const;

  // One tensor that holds several projections, one below the other.
  std::vector<Value> split_linear(std::string_view name, Value x, const std::vector<int64_t>& widths) const;

 private:
  Value norm(std::string_view name, Value x, op::Norm norm) const;

  ModelBuilder* model_;
  std::string prefix_;
};

class Layer : public Scope {
 public:
  Layer(ModelBuilder& model, const std::string& stack, int index);

  int index() const { return index_; }

  // A key that holds one number, or one for each layer.
  int count(std::string_view key, std::optional<int> fallback = {}) const {
    return settings().count(key, fallback, index_);
  }

  // Whether the key's pattern has this layer: it holds a flag for each, or n for all but every nth (0 for
  // all).
  bool is_in_pattern(std::string_view key, int usual_n) const;

 private:
  int index_;
};

// A stack of layers. In a loop over it, the last op of each turn must give the stream that goes on.
class Layers {
 public:
  struct Iterator {
    const Layer* layer;

    const Layer& operator*() const { return *layer; }
    void operator++() {
      layer->graph().end_layer(layer->index());
      ++layer;
    }
    bool operator==(const Iterator&) const = default;
  };

  explicit Layers(std::vector<Layer> layers) : layers_(std::move(layers)) {}

  size_t size() const { return layers_.size(); }
  const Layer& operator[](size_t index) const { return layers_[index]; }

  // The tensors of the others may go unused.
  void keep_first(size_t count) {
    for (; size() > count; layers_.pop_back()) layers_.back().skip("");
  }

  Iterator begin() const { return {layers_.data()}; }
  Iterator end() const { return {layers_.data() + size()}; }

 private:
  std::vector<Layer> layers_;
};

struct OutputOptions {
  float scale = 1;    // multiplies the hidden state
  float softcap = 0;  // if set, a logit y becomes softcap tanh(y / softcap)
};

// What an architecture's function is given. It runs once, at load.
class ModelBuilder : public Scope {
 public:
  ModelBuilder(const Checkpoint& checkpoint, Settings settings, const ModelOptions& options);
  ModelBuilder(const ModelBuilder&) = delete;
  ModelBuilder& operator=(const ModelBuilder&) = delete;

  const ModelOptions& options() const { return options_; }

  // Without the NextN layers at the end, which only draft tokens.
  Layers layers(const std::string& stack = "blk", std::string_view count_key = "block_count");

  Value embed(std::string_view name);
  Value embed_positions(std::string_view name);
  Value embed_segments(std::string_view name);

  // Rows for a layer that sees all of its text. They last for one layer, so those of one shape are shared.
  StateId bidirectional_rows(const RowState& rows);

  int trained_context() const { return model_.trained_context; }

  // Notes that positions are rotated, and that their scaling reaches `length`, if that is further.
  void note_rope(double length);

  // For a model whose stored keys cannot be turned to another position.
  void fix_positions() { model_.absolute_positions = true; }

  // For a program that is right only for texts up to this length.
  void limit_context(int length);

  // Ends an encoder: `x` is its hidden state, whose `pooled` row goes to the classifier if there is one.
  void hidden(Value x, Pooling pooled);

  // Ends a decoder: `x` is its hidden state, and goes through `output`, or the embedding if they are tied.
  void logits(Value x, const OutputOptions& options = {});

  // After `logits` without options: the first NextN layer, if there is one and drafts are wanted. The ops
  // start afresh. It shares the model's embedding and output layer, of which files may hold copies.
  std::optional<Layer> drafting_layer();
  void draft_logits(Value x);

  // In an encoder-decoder, ends the ops that read the source, and then those that write the reply.
  void end_source();
  void reply_logits(Value x, const OutputOptions& options);

  Model finish();

 private:
  friend class Scope;

  void add_classifier(Value x, Pooling pooled);
  Value output_layer(Value x, const OutputOptions& options);
  void read_pooling();

  Settings settings_;
  const ModelOptions& options_;
  ProgramBuilder graph_;
  WeightBinder weights_;
  Model model_;
  std::map<std::array<int, 3>, StateId> bidirectional_rows_;  // by heads, key size and value size
  bool rotates_ = false;
};

}  // namespace suri
