#pragma once

#include "engine/job.h"

namespace suri {

// A network that is cheaper than the model, and guesses at its next tokens.
class Drafter {
 public:
  virtual ~Drafter() = default;

  // Reads up to `most_tokens` of what it has missed of the job's text. Returns whether it can now predict.
  virtual bool catch_up(Job& job, int most_tokens) = 0;

  // Finds the logits of what follows each job's text and its guesses `by_model`. Throws if it has no room.
  virtual void predict(std::span<Job* const> jobs) = 0;
  virtual std::span<const float> logits(size_t job) const = 0;

  // For a job whose text has ended or changed.
  virtual void release(Job& job) = 0;
};

}  // namespace suri
