#include "engine/scheduler.h"

#include <algorithm>
#include <stdexcept>

#include "base/error.h"

namespace suri {
namespace {

// A common start shorter than this is cheaper to read twice than to wait for or to take a snapshot of.
constexpr int kWorthSharing = 16;

}  // namespace

Scheduler::Scheduler(Context& context)
    : context_(context), speculator_(context), batcher_(context), census_(context.pools()) {}

Scheduler::~Scheduler() {
  running_.splice(running_.end(), waiting_);
  for (const auto& job : running_) {
    job->finish(Finish::kCancelled);
    job->publish();
  }
}

void Scheduler::add(std::vector<std::unique_ptr<Job>> jobs) {
  for (auto& job : jobs) {
    job->report_cancelling(queue_has_ended_jobs_);
    try {
      waiting_.emplace_back();
    } catch (const std::bad_alloc&) {
      job->fail(std::current_exception());
      job->publish();
      continue;
    }
    waiting_.back() = std::move(job);
  }
}

SchedulerStats Scheduler::stats() const {
  SchedulerStats stats = stats_;
  stats.waiting = static_cast<int>(waiting_.size());
  stats.running = static_cast<int>(running_.size());
  stats.cache_bytes = context_.usage().total();
  return stats;
}

void Scheduler::step() noexcept {
  try {
    retire_finished();
    shift_full_sequences(!admit_waiting());
    encode_next_tile();
    run_batch();
    requeue_changed_texts();
  } catch (...) {
    // Out of memory, or the device failed.
    for (const auto& job : running_) fail_by_current_exception(*job);
    if (running_.empty() && !waiting_.empty()) fail_by_current_exception(*waiting_.front());
  }
  retire_finished();
}

void Scheduler::fail_by_current_exception(Job& job) {
  stats_.is_device_lost |= is_loss_of_device(std::current_exception());
  job.fail(std::current_exception());
  *queue_has_ended_jobs_ = true;
}

PrefixMatch Scheduler::find_prefix(const PrefixQuery& query) const {
  PrefixMatch match = context_.cached().find(query);
  for (const auto& job : running_) match.offer(job->sequence, query);
  return match;
}

Sequence Scheduler::fork_longest(const PrefixQuery& prompt) const {
  const PrefixMatch match = find_prefix(prompt);
  if (match.sequence == nullptr) throw ArgumentError("no state is held for this prompt");
  Sequence fork = *match.sequence;
  // Past the point where it parts from the prompt, the text is someone else's.
  const bool has_prompt = !fork.source().empty() || match.common == std::ssize(prompt.tokens);
  fork.rewind(has_prompt ? fork.plain_size() : match.resume);
  return fork;
}

// False if a job has to wait for room.
bool Scheduler::admit_waiting() {
  // An encoder's text holds nothing between steps, so those need no seat of their own.
  const auto seats = [&](const Job& job) {
    return context_.reads_whole(job.pass) ? std::max(context_.plan().parallel, kEncoderTexts)
                                          : context_.plan().parallel;
  };
  auto taken = static_cast<int>(running_.size());
  for (auto next = waiting_.begin(); next != waiting_.end() && taken < seats(**next); ++taken) {
    const auto job = next++;
    try {
      const Admission admission = admit(**job);
      if (admission == Admission::kNoRoom) return false;
      if (admission == Admission::kStarted) running_.splice(running_.end(), waiting_, job);
    } catch (const std::bad_alloc&) {
      (*job)->sequence = context_.new_sequence();
      fail_by_current_exception(**job);
    }
  }
  return true;
}

Scheduler::Admission Scheduler::admit(Job& job) {
  job.unpack();
  if (!context_.reads_whole(job.pass)) {
    const int reusable = job.use_cache ? std::min(job.wanted().begin, context_.max_length()) : 0;
    PrefixQuery query{job.source, std::span(job.text).first(reusable), job.adapters.key()};
    PrefixMatch match = job.use_cache ? find_prefix(query) : PrefixMatch{};
    // A part of a tile spares no encoding, and a few of its tokens might agree by chance.
    for (int cut = 0; (cut = cut_before_tile(job.pictures.tiles(), match.resume)) < match.resume;) {
      query.tokens = query.tokens.first(cut);
      match = find_prefix(query);
    }
    if (job.use_cache && follows_running_job(job, query, match)) return Admission::kFollowsAnother;
    if (match.sequence != nullptr) {
      job.sequence = *match.sequence;
      job.sequence.rewind(match.resume);
      context_.cached().touch(match.sequence);
    }
    if (!fits(job)) {
      job.sequence = context_.new_sequence();
      return Admission::kNoRoom;
    }
    if (before_start && std::exchange(job.awaits_disk, false)) {
      job.sequence = context_.new_sequence();
      before_start({.tokens = job.text, .adapters = job.adapters.key()});
      return admit(job);
    }
    // Where two texts have parted, a third may well.
    if (match.shared >= match.resume + kWorthSharing) job.landmarks.insert(match.shared);
    // So that the lists need not grow with each token.
    const int room = std::min(static_cast<int>(job.text.size()) + 4096, context_.max_length() + 1);
    job.text.reserve(room);
    job.sequence.reserve(room);
  }
  job.note_start();
  return Admission::kStarted;
}

// If a running job is about to read what this one needs, this one waits to fork it there.
bool Scheduler::follows_running_job(const Job& job, const PrefixQuery& query, const PrefixMatch& match) {
  for (const auto& other : running_) {
    if (context_.reads_whole(other->pass) || other->source != job.source ||
        other->adapters.key() != query.adapters)
      continue;
    if (!job.source.empty() && match.sequence == nullptr) return true;
    const int common = cut_before_tile(
        job.pictures.tiles(), std::min(common_prefix(other->text, query.tokens), other->wanted().end));
    const bool can_fork = !context_.pools().needs_snapshots() || context_.plan().snapshots > 0;
    if (can_fork && common >= match.resume + kWorthSharing && other->sequence.size() < common &&
        other->sequence.plain_size() == other->sequence.size()) {
      other->landmarks.insert(common);
      return true;
    }
  }
  return false;
}

bool Scheduler::fits(const Job& job) {
  census_.clear();
  const auto count = [&](const Job& counted) {
    if (context_.reads_whole(counted.pass)) return;
    const int length = std::min(static_cast<int>(counted.text.size()) + 1, context_.max_length());
    census_.add(counted.sequence, length, static_cast<int>(counted.source.size()));
  };
  for (const auto& other : running_) count(*other);
  count(job);
  return census_.fits();
}

// False if it had to pause a job, which may be the one that asked.
template <class GetDemand>
bool Scheduler::make_room_or_pause(GetDemand demand) {
  if (context_.cached().make_room(demand)) return true;
  if (running_.size() == 1) throw std::logic_error("the pools are too small for one sequence");
  pause(std::prev(running_.end()), waiting_.begin());
  return false;
}

void Scheduler::pause(Jobs::iterator job, Jobs::iterator place) {
  give_up_sequence(**job);
  (*job)->note_pause();
  ++stats_.pauses;
  if ((*job)->cancelled()) *queue_has_ended_jobs_ = true;
  waiting_.splice(place, running_, job);
}

void Scheduler::shift_full_sequences(bool is_room_wanted) {
  const auto is_full = [&](const auto& job) { return job->sequence.size() == context_.max_length(); };
  for (auto full = std::ranges::find_if(running_, is_full); full != running_.end();
       full = std::ranges::find_if(running_, is_full)) {
    Job& job = **full;
    if (is_room_wanted && job.has_had_its_turn()) {
      pause(full, waiting_.end());
    } else if (make_room_or_pause([&] { return job.shift_demand(); })) {
      job.shift();
      speculator_.release(job);
    }
  }
}

// One between two steps, so that a picture of many tiles does not hold up the streams for all of them.
void Scheduler::encode_next_tile() {
  for (const auto& job : running_) {
    if (!job->pictures.encode_next(job->sequence.size(), [&] { return job->cancelled(); })) continue;
    ++stats_.tiles_encoded;
    return;
  }
}

void Scheduler::compose_batch() {
  const auto demand = [&] { return context_.demand(batcher_.inputs(), batcher_.pass()); };
  const auto compose_what_fits = [&] {
    do {
      batcher_.compose(running_);
    } while (!make_room_or_pause(demand));
  };
  compose_what_fits();
  // No job is paused for the sake of a draft.
  if (speculator_.add_drafts(batcher_) && !context_.cached().make_room(demand)) compose_what_fits();
}

void Scheduler::run_batch() {
  if (running_.empty()) return;
  compose_batch();
  if (batcher_.inputs().empty()) return;

  const size_t width = context_.output_width(batcher_.pass());
  output_.resize(std::max(output_.size(), output_rows(batcher_.inputs()) * width));
  if (!speculator_.run_step(batcher_, output_)) return;
  batcher_.end_turn();
  ++stats_.steps;
  stats_.jobs_in_steps += std::ssize(batcher_.inputs());
  std::span<float> rest = output_;
  for (size_t index = 0; index < batcher_.inputs().size(); ++index) {
    const Input& input = batcher_.inputs()[index];
    Job& job = batcher_.job(index);
    const size_t floats = (input.outputs.end - input.outputs.begin) * width;
    stats_.tokens_read += std::ssize(input.tokens);
    // What goes wrong here, such as a NaN in the logits, is this job's alone.
    try {
      input.drafts > 0 ? deliver_draft(job, input, rest.first(floats))
                       : deliver(job, input, rest.first(floats));
    } catch (...) {
      job.fail(std::current_exception());
    }
    if (!job.finished()) job.publish();
    rest = rest.subspan(floats);
  }
  speculator_.finish_step(batcher_);
}

void Scheduler::take_due_snapshot(Job& job) {
  const int length = job.sequence.size();
  if (batcher_.next_snapshot(job, length - 1) != length) return;
  job.sequence.take_snapshot(!job.landmarks.contains(length) ? SnapshotKind::kInterval
                             : length == job.anchor          ? SnapshotKind::kAnchor
                                                             : SnapshotKind::kLandmark);
}

void Scheduler::deliver(Job& job, const Input& input, std::span<float> rows) {
  const auto count = static_cast<int>(input.tokens.size());
  job.drafts.unsettled = std::max(job.drafts.unsettled - count, 0);
  const bool appended = !context_.reads_whole(batcher_.pass());
  if (appended) take_due_snapshot(job);
  const int first = appended ? job.sequence.size() - count : 0;
  const size_t width = context_.output_width(batcher_.pass());
  for (int row = input.outputs.begin; row < input.outputs.end; ++row, rows = rows.subspan(width)) {
    job.consume(first + row, rows.first(width));
  }
}

void Scheduler::deliver_draft(Job& job, const Input& input, std::span<float> rows) {
  const int first = job.sequence.size();
  const size_t width = context_.output_width(batcher_.pass());
  int row = input.outputs.begin;
  try {
    for (;; ++row, rows = rows.subspan(width)) {
      job.consume(first + row, rows.first(width));
      if (job.finished() || row + 1 == input.outputs.end || job.text.back() != input.tokens[row + 1]) break;
    }
  } catch (...) {
    job.fail(std::current_exception());
  }
  job.drafts.unsettled = job.sequence.settle(input.tokens, row + 1);
  job.note_draft(input.drafts, row - input.outputs.begin);
  stats_.drafted_tokens += input.drafts;
  stats_.accepted_tokens += row - input.outputs.begin;
  if (job.drafts.unsettled == 0) take_due_snapshot(job);
}

// The old text waits in the cache, so a job with two texts needs only one seat.
void Scheduler::requeue_changed_texts() {
  const auto first_waiting = waiting_.begin();
  for (auto next = running_.begin(); next != running_.end();) {
    const auto job = next++;
    if ((*job)->finished() || !(*job)->has_changed_text()) continue;
    give_up_sequence(**job);
    if ((*job)->cancelled()) *queue_has_ended_jobs_ = true;
    waiting_.splice(first_waiting, running_, job);
  }
}

void Scheduler::give_up_sequence(Job& job) {
  Sequence sequence = std::exchange(job.sequence, context_.new_sequence());
  try {
    speculator_.release(job);
    // The state of one that failed may be half changed, or full of NaNs.
    if (!job.has_failed()) context_.cached().insert(std::move(sequence));
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): it is only a cache
  }
}

void Scheduler::retire_finished() {
  retire_finished(running_);
  if (queue_has_ended_jobs_->exchange(false)) retire_finished(waiting_);
}

// A job's state is in the cache before its caller hears that it has ended.
void Scheduler::retire_finished(Jobs& jobs) {
  jobs.remove_if([&](const std::unique_ptr<Job>& job) {
    if (job->cancelled()) job->finish(Finish::kCancelled);
    if (!job->finished()) return false;
    give_up_sequence(*job);
    job->publish();
    return true;
  });
}

}  // namespace suri
