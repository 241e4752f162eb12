#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "cache/counted_pool.h"
#include "graph/backend.h"
#include "models/model.h"

namespace suri {

struct ContextOptions {
  int size = 0;  // tokens that all sequences hold together; 0 for the trained length, or the most that fits
  int step_tokens = 512;
  int threads = 0;              // 0 for one on each core that the process may use
  std::string backend = "cpu";  // or "reference"
  TensorType key_type = TensorType::kF16;
  TensorType value_type = TensorType::kF16;
  WeightOptions weights;
};

class Context;

// The tokens that a context has read for one text, and the pages that hold their state.
class Sequence {
 public:
  explicit Sequence(Context& context);
  Sequence(const Sequence&) = delete;
  Sequence& operator=(const Sequence&) = delete;
  ~Sequence() { truncate(0); }

  int size() const { return static_cast<int>(tokens_.size()); }
  std::span<const Token> tokens() const { return tokens_; }
  void truncate(int size);

 private:
  friend class Context;

  Context& context_;
  std::vector<Token> tokens_;
  std::vector<std::vector<PageId>> pages_;  // for each group
};

enum class Outputs { kNone, kLast, kAll };

// A model loaded on a back end, with a pool of pages. The model must outlive it, and it its sequences.
class Context {
 public:
  Context(const Model& model, const ContextOptions& options);

  const Model& model() const { return model_; }
  std::string backend_name() const { return backend_->name(); }
  int threads() const { return threads_; }
  int step_tokens() const { return capacity_.tokens; }
  int max_length() const { return capacity_.context; }  // of one sequence

  // Appends the tokens, in as many steps as it takes, and writes a row of logits for each output.
  void decode(Sequence& sequence, std::span<const Token> tokens, Outputs outputs, std::span<float> logits);

 private:
  friend class Sequence;

  void run_step(Sequence& sequence, std::span<const Token> tokens, int outputs, std::span<float> logits);

  const Model& model_;
  int threads_;
  std::unique_ptr<Backend> backend_;
  Capacity capacity_;
  std::unique_ptr<Executor> executor_;
  std::vector<CountedPool> pools_;
  std::vector<Position> positions_;
  std::vector<int> outputs_;
};

}  // namespace suri
