#include "engine/job.h"

namespace suri {
namespace {

double seconds_since(std::chrono::steady_clock::time_point start) {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace

Job::Job(Context& context, std::shared_ptr<Channel> channel, int index, PassId output_pass)
    : pass(output_pass),
      sequence(context.new_sequence()),
      context_(context),
      piece_{.index = index},
      channel_(std::move(channel)) {}

Input Job::input(std::span<const Token> tokens, RowSpan outputs) {
  return {.sequence = &sequence,
          .tokens = tokens,
          .outputs = outputs,
          .segments = segments,
          .adapters = &adapters,
          .pictures = pictures.tiles().empty() ? nullptr : &pictures};
}

void Job::note_start() {
  if (started_) return;
  started_ = Clock::now();
  piece_.timings.queue_seconds = seconds_since(submitted_);
  piece_.timings.cached_tokens =
      source.empty() ? sequence.size() : static_cast<int>(sequence.source().size());
}

void Job::note_output() {
  has_news_ = true;
  if (!first_output_) {
    first_output_ = Clock::now();
    piece_.timings.prompt_seconds = started_ ? seconds_since(*started_) : 0;
  } else {
    piece_.timings.generation_seconds = seconds_since(*first_output_);
  }
}

void Job::finish(Finish reason) {
  if (finished_) return;
  if (!first_output_) note_output();
  has_news_ = finished_ = true;
  piece_.finish = reason;
}

void Job::fail(std::exception_ptr error) {
  has_failed_ = true;
  if (!finished_) piece_.error = std::move(error);
  finish(Finish::kError);
}

void Job::publish() {
  if (reports_progress && started_) {
    Timings& timings = piece_.timings;
    timings.read_tokens =
        first_output_ ? timings.prompt_tokens : std::min(sequence.size(), timings.prompt_tokens);
    if (!first_output_) timings.prompt_seconds = seconds_since(*started_);
    has_news_ |= !first_output_;
  }
  if (has_news_ && !channel_->publish(piece_)) finish(Finish::kError);
  has_news_ = false;
}

}  // namespace suri
