#include "server/metrics.h"

#include <fmt/format.h>

namespace suri::server {

void Metrics::note_first_output(const Timings& timings) {
  const std::lock_guard lock(mutex_);
  ++prompts_;
  cache_hits_ += timings.cached_tokens > 0;
  read_tokens_ += timings.prompt_tokens - timings.cached_tokens;
  cached_tokens_ += timings.cached_tokens;
  prompt_seconds_ += timings.prompt_seconds;
  queue_seconds_ += timings.queue_seconds;
  for (size_t bound = 0; bound < kWaitBounds.size(); ++bound)
    waits_within_[bound] += timings.queue_seconds + timings.prompt_seconds <= kWaitBounds[bound];
}

void Metrics::note_progress(const Timings& before, const Timings& now) {
  const std::lock_guard lock(mutex_);
  generated_tokens_ += now.generated_tokens - before.generated_tokens;
  generation_seconds_ += now.generation_seconds - before.generation_seconds;
  longest_text_ = std::max(longest_text_, now.prompt_tokens + now.generated_tokens);
}

void Metrics::note_response(int status) {
  const std::lock_guard lock(mutex_);
  ++responses_[status];
}

std::string Metrics::report(const SchedulerStats& engine) const {
  const std::lock_guard lock(mutex_);
  std::string text;
  const auto heading = [&](std::string_view name, std::string_view type, std::string_view help) {
    text += fmt::format("# HELP {0} {2}\n# TYPE {0} {1}\n", name, type, help);
  };
  const auto add = [&](std::string_view name, double value, std::string_view help) {
    heading(name, name.ends_with("_total") ? "counter" : "gauge", help);
    text += fmt::format("{} {}\n", name, value);
  };
  const auto ratio = [](double count, double per) { return per > 0 ? count / per : 0; };
  // Under llama-server's names, so that its dashboards work.
  add("llamacpp:prompt_tokens_total", read_tokens_, "Tokens of prompts that were read.");
  add("llamacpp:prompt_seconds_total", prompt_seconds_, "Time spent on prompts, summed over requests.");
  add("llamacpp:tokens_predicted_total", generated_tokens_, "Tokens generated.");
  add("llamacpp:tokens_predicted_seconds_total", generation_seconds_,
      "Time spent generating, summed over requests.");
  add("llamacpp:n_decode_total", engine.steps, "Steps of the model.");
  add("llamacpp:n_tokens_max", longest_text_, "Tokens of the longest prompt with its reply.");
  add("llamacpp:prompt_tokens_seconds", ratio(read_tokens_, prompt_seconds_),
      "Mean speed of reading a prompt.");
  add("llamacpp:predicted_tokens_seconds", ratio(generated_tokens_, generation_seconds_),
      "Mean speed of a reply.");
  add("llamacpp:requests_processing", engine.running, "Completions and embeddings that are running.");
  add("llamacpp:requests_deferred", engine.waiting, "Completions and embeddings in the queue.");
  add("llamacpp:n_busy_slots_per_decode", ratio(engine.jobs_in_steps, engine.steps),
      "Mean number of texts in a step.");
  add("suri:prompts_total", prompts_, "Prompts that were read to their end.");
  add("suri:cache_hits_total", cache_hits_, "Prompts with a start that was cached.");
  add("suri:cached_tokens_total", cached_tokens_, "Tokens of prompts that were not read again.");
  add("suri:cache_bytes", engine.cache_bytes, "Memory of running and cached texts.");
  add("suri:pauses_total", engine.pauses, "Times that a request gave its room to an older one.");
  add("suri:drafted_tokens_total", engine.drafted_tokens, "Tokens that were guessed ahead.");
  add("suri:accepted_tokens_total", engine.accepted_tokens, "Those of them that were right.");
  add("suri:queue_seconds_total", queue_seconds_, "Time spent in the queue, summed over requests.");

  constexpr std::string_view kWait = "suri:time_to_first_token_seconds";
  heading(kWait, "histogram", "From entering the queue to the first output.");
  for (size_t bound = 0; bound < kWaitBounds.size(); ++bound)
    text += fmt::format("{}_bucket{{le=\"{}\"}} {}\n", kWait, kWaitBounds[bound], waits_within_[bound]);
  text += fmt::format("{0}_bucket{{le=\"+Inf\"}} {1}\n{0}_sum {2}\n{0}_count {1}\n", kWait, prompts_,
                      queue_seconds_ + prompt_seconds_);

  heading("suri:responses_total", "counter", "Responses by status; 0 if the client left first.");
  for (const auto& [status, count] : responses_)
    text += fmt::format("suri:responses_total{{status=\"{}\"}} {}\n", status, count);
  return text;
}

}  // namespace suri::server
