#include "sampling/repetition.h"

#include "text/tokenizer.h"

namespace suri {
namespace {

std::span<const Token> last_tokens(std::span<const Token> text, int count) {
  return count < 0 ? text : text.last(std::min<size_t>(count, text.size()));
}

}  // namespace

int& Repetition::tally_of(Token token) {
  if (std::ssize(tallies_) <= token) tallies_.resize(std::max(token + 1, tokenizer_.size()));
  if (tallies_[token] == 0) tallied_.push_back(token);
  return tallies_[token];
}

// `change(logit, tally)` gives the new logit.
template <class Change>
void Repetition::apply_tallies(Candidates& candidates, Change change) {
  std::ranges::sort(tallied_);
  candidates.change_some(tallied_, [&](Token token, float logit) { return change(logit, tallies_[token]); });
  for (const Token token : tallied_) tallies_[token] = 0;
  tallied_.clear();
}

void Repetition::penalise_tokens(Candidates& candidates, std::span<const Token> text) {
  if (options_.repeat_penalty == 1 && options_.frequency_penalty == 0 && options_.presence_penalty == 0)
    return;
  for (const Token token : last_tokens(text, options_.repeat_last_n)) {
    if (token >= 0) ++tally_of(token);
  }
  apply_tallies(candidates, [&](double logit, int count) {
    return penalised(logit, count, options_.repeat_penalty, options_.frequency_penalty,
                     options_.presence_penalty);
  });
}

bool Repetition::holds_breaker(std::string_view text, size_t starting_before) const {
  return std::ranges::any_of(options_.dry_sequence_breakers, [&](const std::string& breaker) {
    return !breaker.empty() &&
           text.substr(0, starting_before + breaker.size() - 1).find(breaker) != text.npos;
  });
}

// A breaker may be spread over several tokens.
size_t Repetition::tokens_since_breaker(std::span<const Token> text) {
  size_t longest = 0;
  for (const std::string& breaker : options_.dry_sequence_breakers)
    longest = std::max(longest, breaker.size());
  recent_text_.clear();
  for (size_t since = 0; longest > 0 && since < text.size(); ++since) {
    if (text[text.size() - 1 - since] < 0) return since;
    const std::string_view piece = tokenizer_.piece(text[text.size() - 1 - since]);
    recent_text_.resize(std::min(recent_text_.size(), longest));
    recent_text_.insert(0, piece);
    if (!holds_breaker(recent_text_, piece.size())) continue;
    // The tokens that only finish it do not count.
    for (recent_text_ = piece; !holds_breaker(recent_text_, piece.size()); --since)
      recent_text_ += tokenizer_.piece(text[text.size() - since]);
    return since;
  }
  return text.size();
}

void Repetition::penalise_runs(Candidates& candidates, std::span<const Token> text) {
  if (options_.dry_multiplier == 0) return;
  text = last_tokens(text, options_.dry_penalty_last_n);
  const size_t most = tokens_since_breaker(text);
  const auto allowed = static_cast<size_t>(options_.dry_allowed_length);
  if (most < allowed) return;
  // The Z algorithm, backwards: matches_[shift] is how far the text agrees with itself, that many tokens
  // earlier.
  const auto back = [&](size_t index) { return text[text.size() - 1 - index]; };
  matches_.assign(text.size(), 0);
  for (size_t shift = 1, box = 0, box_end = 0; shift < text.size(); ++shift) {
    size_t& length = matches_[shift];
    if (shift < box_end) length = std::min(box_end - shift, matches_[shift - box]);
    while (shift + length < text.size() && back(length) == back(shift + length)) ++length;
    if (shift + length > box_end) std::tie(box, box_end) = std::pair(shift, shift + length);
    const Token next = back(shift - 1);
    if (length < allowed || next < 0) continue;
    if (const std::string_view piece = tokenizer_.piece(next); holds_breaker(piece, piece.size())) continue;
    int& tally = tally_of(next);  // the excess length, plus 1
    tally = std::max(tally, static_cast<int>(std::min(length, most) - allowed) + 1);
  }
  apply_tallies(candidates, [&](double logit, int tally) {
    return logit - std::min(options_.dry_multiplier * std::pow(double{options_.dry_base}, tally - 1),
                            double{FLT_MAX} / 2);
  });
}

}  // namespace suri
