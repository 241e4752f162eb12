#pragma once

#include "cache/census.h"
#include "engine/batcher.h"
#include "engine/scheduler_stats.h"
#include "engine/speculation/speculator.h"

namespace suri {

// Runs jobs together over one context, a step at a time, on the caller's thread.
//
// Jobs start in order of arrival, when their tokens fit beside those of the running ones. If the pools still
// run out, the youngest is paused: its state becomes a cached text, and it reads again whatever of that is
// evicted. The oldest always fits alone, so none fails for another's sake. A reply that shifts
// without end goes to the back of the queue when another job waits for its room.
class Scheduler {
 public:
  explicit Scheduler(Context& context);
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;
  ~Scheduler();  // cancels what is left

  // Called once with a prompt that may use the cache, when there is room to start it. It may add to the
  // cache.
  std::function<void(const PrefixQuery&)> before_start;

  void add(std::vector<std::unique_ptr<Job>> jobs);
  bool idle() const { return waiting_.empty() && running_.empty(); }
  void step() noexcept;

  // Among the cached texts and the running ones.
  PrefixMatch find_prefix(const PrefixQuery& query) const;

  // A fork of what is held of a prompt and, if that is all of it, of what followed. Throws if nothing is.
  Sequence fork_longest(const PrefixQuery& prompt) const;

  SchedulerStats stats() const;

 private:
  enum class Admission { kStarted, kFollowsAnother, kNoRoom };

  void fail_by_current_exception(Job& job);
  bool admit_waiting();
  Admission admit(Job& job);
  bool follows_running_job(const Job& job, const PrefixQuery& query, const PrefixMatch& match);
  bool fits(const Job& job);
  template <class GetDemand>
  bool make_room_or_pause(GetDemand demand);
  void pause(Jobs::iterator job, Jobs::iterator place);
  void shift_full_sequences(bool is_room_wanted);
  void encode_next_tile();
  void compose_batch();
  void run_batch();
  void deliver(Job& job, const Input& input, std::span<float> rows);
  void deliver_draft(Job& job, const Input& input, std::span<float> rows);
  void take_due_snapshot(Job& job);
  void requeue_changed_texts();
  void retire_finished();
  void retire_finished(Jobs& jobs);
  void give_up_sequence(Job& job);

  Context& context_;
  Speculator speculator_;
  Jobs waiting_;
  Jobs running_;  // the oldest first
  CancelFlag queue_has_ended_jobs_ = std::make_shared<std::atomic<bool>>(false);
  Batcher batcher_;
  Census census_;
  std::vector<float> output_;
  SchedulerStats stats_;
};

}  // namespace suri
