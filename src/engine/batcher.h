#pragma once

#include <list>

#include "engine/job.h"

namespace suri {

using Jobs = std::list<std::unique_ptr<Job>>;

// While anyone is watching tokens arrive, a step reads at most this many tokens of prompts.
inline constexpr int kChunkBesideStreams = 64;

// Decides what goes into the next step.
class Batcher {
 public:
  explicit Batcher(Context& context) : context_(context) {}

  // `running` is in order of age, and not empty.
  void compose(const Jobs& running);

  // Jobs that need different passes take turns.
  void end_turn() { last_pass_ = pass_; }

  PassId pass() const { return pass_; }
  std::span<const Input> inputs() const { return inputs_; }
  Job& job(size_t input) const { return *jobs_[input]; }

  int tokens() const { return tokens_; }
  bool has_only_streams() const;

  // Tokens that could follow those of an input as a draft. `tokens` are then the input's, and the draft.
  int room_for_draft(size_t input) const;
  void extend(size_t input, std::span<const Token> tokens);

  // Whether the step is a long one, and every job in it has been cancelled.
  bool is_abandoned() const;

  // The length at which the job next takes a snapshot; 0 if it takes none.
  int next_snapshot(const Job& job, int length) const;

 private:
  static PassId next_pass(const Job& job);
  void choose_pass(const Jobs& running);
  int readable(const Job& job) const;
  int add(Job& job, int most);
  void push(Job& job, int count);
  bool add_whole_tile(const Jobs& running);
  void add_whole_inputs(const Jobs& running, int budget);

  Context& context_;
  PassId pass_ = PassId::kLogits;
  PassId last_pass_ = PassId::kLogits;
  std::vector<Input> inputs_;
  std::vector<Job*> jobs_;
  int tokens_ = 0;
  size_t rotation_ = 0;
};

}  // namespace suri
