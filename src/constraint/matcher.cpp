#include "constraint/matcher.h"

#include <algorithm>

#include "base/error.h"
#include "text/tokenizer.h"

namespace suri {
namespace {

using constraint::Automaton;
using constraint::TokenChoice;

// A mask that took fewer steps than this is made again sooner than it is stored.
constexpr size_t kStepsWorthKeeping = 1500;

}  // namespace

Matcher::Matcher(const Grammar& grammar, const TokenIndex& index, bool drops_space, size_t cache_bytes)
    : grammar_(grammar),
      index_(index),
      drops_first_space_(drops_space),
      cache_bytes_(cache_bytes),
      mask_(index.tokenizer().size()),
      path_(index.longest_piece() + 1) {
  restart();
  if (state_ == Automaton::kDead)
    throw ArgumentError("the reply's given start {} does not fit the constraint or the choice of tools",
                        quote(grammar.prefix));
}

void Matcher::restart() {
  masks_.clear();
  plain_masks_.clear();
  automaton_ = std::make_unique<Automaton>(grammar_);
  const std::vector<Token> tokens = accepted_;
  rewind();
  for (const Token token : tokens) advance(token);
  cache_bytes_ = std::max(cache_bytes_, 2 * bytes());
}

void Matcher::rewind() {
  accepted_.clear();
  mask_is_current_ = false;
  automaton_->renew_budget();
  state_ = automaton_->after(automaton_->start(), grammar_.prefix);
  drops_space_ = drops_first_space_;
  start_.reset();
  if (!grammar_.marker.empty() && state_ != Automaton::kDead) start_.emplace();
  watch_for_marker(grammar_.prefix);
}

void Matcher::watch_for_marker(std::string_view text) {
  if (!start_) return;
  *start_ += text;
  start_->erase(0, start_->find_first_not_of(kBlanks));
  if (start_->starts_with(grammar_.marker))
    state_ = automaton_->after(automaton_->start_of(grammar_.marked), *start_);
  if (start_->size() >= grammar_.marker.size() || !grammar_.marker.starts_with(*start_)) start_.reset();
}

size_t Matcher::bytes() const {
  return automaton_->bytes() + (masks_.size() + plain_masks_.size()) * mask_.bytes();
}

bool Matcher::is_spelled(Token token) const {
  return std::ranges::find(grammar_.spelled, token) != grammar_.spelled.end();
}

void Matcher::accept(Token token) {
  advance(token);
  if (bytes() > cache_bytes_) restart();
}

void Matcher::advance(Token token) {
  accepted_.push_back(token);
  mask_is_current_ = false;
  automaton_->renew_budget();
  const Tokenizer& tokenizer = index_.tokenizer();
  std::string_view piece = tokenizer.piece(token);
  const bool is_control = tokenizer.is_control(token);
  const bool is_text = !piece.empty() && (!is_control || is_spelled(token));
  if (is_text && !is_control && std::exchange(drops_space_, false) && piece[0] == ' ') piece.remove_prefix(1);
  const State by_text = is_text ? automaton_->after(state_, piece) : Automaton::kDead;
  state_ = automaton_->either(by_text, automaton_->after_token(state_, token, is_control && !is_text));
  if (is_text) watch_for_marker(piece);
}

std::optional<uint8_t> Matcher::only_byte(State state) {
  std::optional<uint8_t> found;
  if (state == Automaton::kDead || automaton_->can_end(state)) return found;
  for (int byte = 0; byte < 256; ++byte) {
    if (automaton_->next(state, static_cast<uint8_t>(byte)) == Automaton::kDead) continue;
    if (found) return std::nullopt;
    found = static_cast<uint8_t>(byte);
  }
  return found;
}

void Matcher::find_forced_tokens(std::vector<Token>& tokens) {
  std::array<char, 96> text{};
  size_t size = 0;
  automaton_->renew_budget();
  try {
    for (State state = state_; looks_ahead_ && size < text.size();) {
      const std::optional<uint8_t> byte = only_byte(state);
      if (!byte) break;
      text[size++] = static_cast<char>(*byte);
      state = automaton_->next(state, *byte);
    }
  } catch (const LimitError&) {
    looks_ahead_ = false;  // the reply may end before it gets there
    restart();
  }
  for (std::string_view rest(text.data(), size);
       const std::optional<Token> token = index_.longest_token(rest);) {
    tokens.push_back(*token);
    rest.remove_prefix(index_.tokenizer().piece(*token).size());
  }
}

// Adds the tokens that the state takes, and returns the number of steps.
size_t Matcher::walk(const TokenIndex::Trie& trie, State state, TokenMask& mask) {
  Automaton& automaton = *automaton_;
  if (state == Automaton::kDead) return 0;
  const std::span<const TokenIndex::Node> nodes = trie;
  const bool drops_space = drops_space_;
  State* path = path_.data();
  size_t steps = 0;
  path[0] = state;
  for (size_t at = 0; at < nodes.size(); ++steps) {
    const TokenIndex::Node node = nodes[at];
    const bool is_dropped = drops_space && node.depth == 0 && node.byte == ' ';
    const State next = is_dropped ? state : automaton.next(path[node.depth], node.byte);
    if (next == Automaton::kDead) {
      at = node.after;
      continue;
    }
    path[node.depth + 1] = next;
    if (node.token >= 0) mask.add(node.token);
    ++at;
  }
  automaton.spend(steps);
  return steps;
}

size_t Matcher::add_text_tokens() {
  views_.clear();
  const State rest = drops_space_ ? state_ : automaton_->split_plain(state_, index_.longest_piece(), views_);
  for (const Automaton::View& view : views_) {
    automaton_->spend(mask_.bytes() / 32);
    const TokenMask& short_enough = index_.plain_up_to(view.most_characters, scratch_);
    if (view.simpler == Automaton::kDead) {
      mask_.add(short_enough);
      continue;
    }
    const auto [entry, is_new] = plain_masks_.try_emplace(view.simpler, index_.tokenizer().size());
    if (is_new) walk(index_.plain_trie(), view.simpler, entry->second);
    mask_.add_common(entry->second, short_enough);
  }
  const State for_lines = std::ranges::all_of(views_, &Automaton::View::refuses_controls) ? rest : state_;
  return walk(index_.plain_trie(), rest, mask_) + walk(index_.line_trie(), for_lines, mask_) +
         walk(index_.other_trie(), state_, mask_);
}

void Matcher::add_whole_tokens() {
  const Tokenizer& tokenizer = index_.tokenizer();
  for (const TokenChoice& choice : automaton_->token_choices(state_)) {
    if (choice.kind == TokenChoice::Kind::kOnly) mask_.add(choice.token);
    if (choice.kind == TokenChoice::Kind::kAllBut) automaton_->spend(tokenizer.size());
    if (choice.kind == TokenChoice::Kind::kControl) {
      automaton_->spend(index_.controls().size());
      for (const Token token : index_.controls()) {
        if (!is_spelled(token)) mask_.add(token);
      }
    }
    for (Token token = 0; choice.kind == TokenChoice::Kind::kAllBut && token < tokenizer.size(); ++token) {
      if (token != choice.token && !tokenizer.ends_generation(token)) mask_.add(token);
    }
  }
  for (const Token token : grammar_.spelled) {
    if (automaton_->after(state_, tokenizer.piece(token)) != Automaton::kDead) mask_.add(token);
  }
  if (!is_complete()) return;
  for (const Token token : index_.endings()) mask_.add(token);
}

const TokenMask& Matcher::allowed() {
  if (mask_is_current_) return mask_;
  if (const auto known = masks_.find(state_); known != masks_.end() && !drops_space_) return known->second;
  mask_.clear();
  size_t steps = 0;
  automaton_->renew_budget();
  try {
    steps = add_text_tokens();
    add_whole_tokens();
  } catch (const LimitError&) {
    restart();  // what is half learnt would give a wrong mask to whoever asks again
    throw;
  }
  if (steps >= kStepsWorthKeeping && !drops_space_) masks_.emplace(state_, mask_);
  mask_is_current_ = true;
  return mask_;
}

}  // namespace suri
