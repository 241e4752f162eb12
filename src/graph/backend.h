#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "graph/step.h"

namespace suri {

struct WeightOptions {
  bool use_file = true;  // leave the tables that are only looked up in their file
  bool lock = false;     // keep the weights out of swap
};

// The most that an executor must hold.
struct Capacity {
  int tokens = 0;          // in one step
  int context = 0;         // rows of one sequence
  std::vector<int> pages;  // for each group
  TensorType key_type = TensorType::kF16;
  TensorType value_type = TensorType::kF16;
};

// In bytes.
struct MemoryPlan {
  size_t weights = 0;
  size_t cache = 0;
  size_t scratch = 0;

  size_t total() const { return weights + cache + scratch; }
};

// A program on a device, with its weights, state and scratch. One thread at a time may call it.
class Executor {
 public:
  virtual ~Executor() = default;

  // Writes a row of the pass's width to `output` for each of the step's outputs. Allocates nothing.
  virtual void run(const Step& step, std::span<float> output) = 0;

  virtual void copy_page(int group, PageId from, PageId to) = 0;
};

class Backend {
 public:
  virtual ~Backend() = default;

  // Such as "cpu (avx2)".
  virtual std::string name() const = 0;

  // What `load` would take, found without allocating it or reading a weight.
  virtual MemoryPlan plan(const Program& program, const Capacity& capacity,
                          const WeightOptions& options) const = 0;

  // The program must outlive the executor.
  virtual std::unique_ptr<Executor> load(const Program& program, const Capacity& capacity,
                                         const WeightOptions& options) const = 0;
};

}  // namespace suri
