#include "engine/batcher.h"

#include <algorithm>

namespace suri {
namespace {

// Logits for a prompt's tokens are wide, so a step gives each job only this many rows of them.
constexpr int kLogitRows = 64;

}  // namespace

PassId Batcher::next_pass(const Job& job) {
  return job.source.empty() || !job.sequence.source().empty() ? job.pass : PassId::kSource;
}

void Batcher::choose_pass(const Jobs& running) {
  const auto wait = [&](PassId pass) { return std::pair(pass <= last_pass_, pass); };
  pass_ = next_pass(*running.front());
  for (const auto& job : running) {
    if (wait(next_pass(*job)) < wait(pass_)) pass_ = next_pass(*job);
  }
}

int Batcher::next_snapshot(const Job& job, int length) const {
  const int interval = context_.plan().snapshot_interval;
  if (context_.plan().snapshots == 0) return 0;
  const auto landmark = job.landmarks.upper_bound(length);
  return std::min(round_up(length + 1, interval), landmark == job.landmarks.end() ? INT_MAX : *landmark);
}

bool Batcher::is_abandoned() const {
  const auto is_long = [](const Input& input) {
    return std::ssize(input.tokens) - input.drafts > kChunkBesideStreams;
  };
  return std::ranges::all_of(jobs_, &Job::cancelled) && std::ranges::any_of(inputs_, is_long);
}

bool Batcher::has_only_streams() const {
  return pass_ == PassId::kLogits && tokens_ <= 2 * kLogitRows &&
         std::ranges::all_of(jobs_, &Job::is_streaming);
}

// A draft stops short of a snapshot, since the state at that length would not be kept.
int Batcher::room_for_draft(size_t input) const {
  const Job& job = *jobs_[input];
  const int first = job.sequence.size();
  const int end = first + static_cast<int>(inputs_[input].tokens.size());
  if (pass_ != PassId::kLogits || !job.is_streaming() || end != std::ssize(job.text) ||
      end - first > 1 + job.drafts.unsettled)
    return 0;
  const int stop = next_snapshot(job, first);
  return std::min(
      {context_.plan().step_tokens - tokens_, context_.max_length() - end, stop > 0 ? stop - end : INT_MAX});
}

void Batcher::extend(size_t input, std::span<const Token> tokens) {
  Input& extended = inputs_[input];
  extended.drafts = static_cast<int>(tokens.size() - extended.tokens.size());
  extended.tokens = tokens;
  extended.outputs.end += extended.drafts;
  tokens_ += extended.drafts;
}

// Tokens that the job could read now.
int Batcher::readable(const Job& job) const {
  if (next_pass(job) != pass_) return 0;
  const int length = job.sequence.size();
  return std::min({job.wanted().end, context_.max_length(), job.pictures.range_end(length)}) - length;
}

int Batcher::add(Job& job, int most) {
  const int first = job.sequence.size();
  int count = std::min(readable(job), most);
  if (const int stop = next_snapshot(job, first); stop > 0) count = std::min(count, stop - first);
  const int first_output = job.wanted().begin - first;
  if (pass_ == PassId::kLogits) count = std::min(count, first_output + kLogitRows);
  if (count <= 0 || std::ranges::find(jobs_, &job) != jobs_.end()) return 0;
  push(job, count);
  return count;
}

void Batcher::push(Job& job, int count) {
  const int first = job.sequence.size();
  const RowSpan outputs{std::min(job.wanted().begin - first, count), count};
  inputs_.push_back(job.input(std::span(job.text).subspan(first, count), outputs));
  jobs_.push_back(&job);
  tokens_ += count;
}

// It gets a step of its own, since it may fill one.
bool Batcher::add_whole_tile(const Jobs& running) {
  for (const auto& job : running) {
    if (readable(*job) == 0 || !job->pictures.is_at_whole_tile(job->sequence.size())) continue;
    push(*job, readable(*job));
    return true;
  }
  return false;
}

void Batcher::add_whole_inputs(const Jobs& running, int budget) {
  for (const auto& job : running) {
    if (next_pass(*job) != pass_) continue;
    const bool is_source = pass_ == PassId::kSource;
    const std::span<const Token> tokens = is_source ? job->source : job->text;
    if (!inputs_.empty() && (std::ssize(tokens) > budget || inputs_.size() == kEncoderTexts)) continue;
    inputs_.push_back(job->input(tokens, is_source ? RowSpan{} : job->wanted()));
    jobs_.push_back(job.get());
    budget -= static_cast<int>(tokens.size());
  }
}

void Batcher::compose(const Jobs& running) {
  inputs_.clear();
  jobs_.clear();
  tokens_ = 0;
  choose_pass(running);
  const int step_tokens = context_.plan().step_tokens;
  const bool watched = std::ranges::any_of(running, &Job::is_streaming);
  if (context_.reads_whole(pass_)) {
    add_whole_inputs(running, watched ? std::min(step_tokens, kChunkBesideStreams) : step_tokens);
  } else if (!add_whole_tile(running)) {
    // Streams come first. If even they do not all fit, or leave no room for a prompt, all take turns.
    int room = step_tokens;
    if (std::ssize(running) > step_tokens) {
      const auto start = std::next(running.begin(), static_cast<ptrdiff_t>(rotation_++ % running.size()));
      for (auto job = start; job != running.end(); ++job) room -= add(**job, std::min(room, 1));
    }
    bool streams_flow = watched && pass_ != PassId::kLogits;
    for (const auto& job : running) {
      if (readable(*job) < 1 || readable(*job) > 1 + job->drafts.unsettled) continue;
      room -= add(*job, room);
      streams_flow |= job->is_streaming();
    }
    if (streams_flow) room = std::min(room, kChunkBesideStreams);
    // Half of the rest goes to prompts that it would finish, so that a short one never waits for a long one.
    int for_short = room / 2;
    for (const auto& job : running) {
      const int count = readable(*job) <= for_short ? add(*job, for_short) : 0;
      for_short -= count;
      room -= count;
    }
    for (const auto& job : running) room -= add(*job, room);
  }
}

}  // namespace suri
