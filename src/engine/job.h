#pragma once

#include <chrono>
#include <memory>
#include <set>

#include "engine/context.h"
#include "engine/speculation/draft_state.h"
#include "engine/stream.h"

namespace suri {

// One completion or one embedding, as the scheduler sees it: tokens to read, and rows of output that it
// wants. It keeps all that it needs to go on if its sequence is taken away.
class Job {
 public:
  Job(Context& context, std::shared_ptr<Channel> channel, int index, PassId output_pass);
  virtual ~Job() = default;

  const PassId pass;
  std::vector<Token> source;  // for the encoder of an encoder-decoder
  std::vector<Token> text;    // the tokens of the sequence, then those that are still to be read
  std::vector<int> segments;
  TileReader pictures;
  AdapterMix adapters;
  std::set<int> landmarks;  // lengths at which to take a snapshot
  int anchor = 0;           // the landmark to keep for longest
  bool use_cache = true;
  bool reports_progress = false;
  bool awaits_disk = false;  // the cache folder has yet to be told of its prompt
  Sequence sequence;
  DraftState drafts;

  // What it would read next, with all that goes with those tokens.
  Input input(std::span<const Token> tokens, RowSpan outputs);

  // Fills in the lists above, which a job in a long queue need not hold. Called before each try to start it.
  virtual void unpack() {}

  // The tokens of the text whose output has yet to be consumed. The rows come in order.
  virtual RowSpan wanted() const = 0;
  virtual void consume(int token, std::span<float> row) = 0;

  // Whether someone is watching its tokens arrive.
  virtual bool is_streaming() const { return false; }

  // Whether it has just put another text in place of the one that its sequence holds, and so must start
  // again.
  virtual bool has_changed_text() { return false; }

  // For a sequence that has filled the context: what making room in it takes, and doing so.
  virtual Demand shift_demand() const { return {}; }
  virtual void shift() {}

  // Whether it may never end, and has got further since it last started.
  virtual bool has_had_its_turn() const { return false; }

  // For speculation: how long its next draft may be, the tokens that its grammar leaves no choice about, and
  // the token that it would draw from a drafter's logits after so many guesses.
  virtual DraftLimits draft_limits(const DraftLimits& /*usual*/) const { return {.most = 0}; }
  virtual void find_forced_tokens(std::vector<Token>& /*tokens*/) {}
  virtual Token guess(std::span<float> /*logits*/, int /*ahead*/) { return 0; }
  void note_draft(int drafted, int accepted) {
    piece_.timings.drafted_tokens += drafted;
    piece_.timings.accepted_tokens += accepted;
  }

  // The scheduler calls these when the job gets a sequence, and when it loses it.
  void note_start();
  virtual void note_pause() { ++piece_.timings.pauses; }

  void report_cancelling(CancelFlag flag) { channel_->report_cancelling(std::move(flag)); }
  bool cancelled() const { return channel_->cancelled(); }
  bool finished() const { return finished_; }
  bool has_failed() const { return has_failed_; }  // even after it had finished
  void finish(Finish reason);
  void fail(std::exception_ptr error);

  // Sends what is new to the caller. Without the memory for that, the job fails.
  void publish();

 protected:
  void note_output();

  Context& context_;
  Result piece_;

 private:
  using Clock = std::chrono::steady_clock;

  std::shared_ptr<Channel> channel_;
  Clock::time_point submitted_ = Clock::now();
  std::optional<Clock::time_point> started_;
  std::optional<Clock::time_point> first_output_;
  bool has_news_ = false;
  bool finished_ = false;
  bool has_failed_ = false;
};

// A request, checked and made into jobs. Making one touches nothing that the scheduler changes.
struct Submission {
  std::vector<std::unique_ptr<Job>> jobs;
  Stream stream;
};

}  // namespace suri
