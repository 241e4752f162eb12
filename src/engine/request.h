#pragma once

#include <atomic>
#include <exception>
#include <optional>
#include <string>
#include <vector>

#include "chat/replies/reply.h"
#include "engine/adapters.h"
#include "engine/line_limits.h"
#include "engine/prompt_tiles.h"
#include "engine/speculation/options.h"
#include "models/model.h"
#include "sampling/logprobs.h"
#include "sampling/options.h"

namespace suri {

class Grammar;
class Vision;

inline constexpr int kMaxCompletions = 4096;
inline constexpr int kMaxTopLogprobs = 4096;

struct Request {
  std::vector<Token> prompt;       // for an encoder-decoder, the encoder's input
  std::vector<PlacedTile> tiles;   // of the prompt's pictures, in order
  const Vision* vision = nullptr;  // that laid them out; only compared with the engine's
  AdapterMix adapters;
  std::optional<DraftLimits> draft_limits;  // in place of the engine's
  // Indices into the prompt at which a later prompt may well part from it, such as the starts of messages.
  // If there are none, the ends of turns count.
  std::vector<int> boundaries;
  SamplingOptions sampling;  // completion i draws with the seed plus i
  int completions = 1;
  int max_tokens = -1;  // -1 for no limit; 0 only reads the prompt
  std::vector<std::string> stop;
  std::vector<Token> stop_tokens;  // that end the text, besides the model's own
  LineLimits line_limits;
  bool ignore_end = false;  // never pick a token that ends the text
  bool starts_text = true;  // the reply is a text of its own, and does not continue the prompt's last word
  bool spells_control = false;         // control tokens show in the text
  std::vector<Token> spelled;          // these do in any case
  std::optional<int> logprobs;         // give each token's, and those of this many of the likeliest
  std::optional<int> prompt_logprobs;  // the same for the prompt from its second token on, with completion 0
  bool logprobs_after_sampling = false;  // among the tokens that the samplers left
  bool reports_progress = false;         // a piece comes after each step that reads some of the prompt
  bool use_cache = true;                 // false reads the whole prompt, to the same result
  // Requests with the same counter share the limit on log-probabilities that wait to be read.
  std::shared_ptr<std::atomic<size_t>> unread_logprobs;
  // When the context is full, drop half of what follows the first `keep` tokens, and go on.
  bool context_shift = false;
  int keep = 0;  // -1 for the whole prompt; a BOS at the start is always kept

  std::shared_ptr<const Grammar> grammar;     // that the reply must follow
  std::shared_ptr<const ReplySyntax> syntax;  // with it, reasoning and calls are split from the text
  int reasoning_budget = -1;                  // tokens after which the reasoning is closed; -1 for no limit

  // Classifier-free guidance: unless the scale is 1, the reply is steered away from what would follow this
  // prompt.
  std::vector<Token> negative_prompt;
  float guidance_scale = 1;
};

struct EmbeddingInput {
  std::vector<Token> tokens;
  std::vector<int> segments;  // for a pair of texts
};

struct EmbeddingRequest {
  std::vector<EmbeddingInput> inputs;
  std::optional<Pooling> pooling;  // by default the model's own
  int norm = 2;                    // divide each vector by this p-norm; 0 is the largest magnitude, -1 none
  int dimensions = 0;              // keep only the first so many, before the norm; 0 for all
  AdapterMix adapters;
  bool score = false;  // give the classifier's outputs instead, as for reranking
};

// A reply with a broken call ends as kMaxTokens, whatever cut it off.
enum class Finish { kEnd, kToolCalls, kStopString, kMaxTokens, kContextFull, kCancelled, kError };

struct Timings {
  int prompt_tokens = 0;
  int cached_tokens = 0;  // of the prompt, that were not read again
  int read_tokens = 0;    // of the prompt so far, with the cached ones; only if progress is reported
  int generated_tokens = 0;
  int reasoning_tokens = 0;  // of those
  int drafted_tokens = 0;
  int accepted_tokens = 0;  // of those
  int pauses = 0;           // how often it gave way to older requests
  double queue_seconds = 0;
  double prompt_seconds = 0;
  double generation_seconds = 0;  // from the first token to the last
};

// One completion or one embedding; or, in a stream, what is new of it.
struct Result : ReplyParts {
  int index = 0;              // of the completion or the input
  std::vector<Token> tokens;  // with the one that ended the text, and all those of a stop string
  std::vector<TokenLogprobs> logprobs;
  std::vector<TokenLogprobs> prompt_logprobs;
  std::vector<float> embedding;  // one row, or without pooling one for each token

  // Set in the last piece.
  std::optional<Finish> finish;
  std::string stop_string;
  std::exception_ptr error;
  Timings timings;

  // Moves a later piece onto the end of this one, and leaves it empty.
  void take(Result& piece);
};

}  // namespace suri
