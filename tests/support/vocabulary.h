#pragma once

#include <fmt/format.h>

#include <random>

#include "constraint/matcher.h"
#include "formats/checkpoint.h"
#include "text/tokenizer.h"

namespace suri::testing {

inline constexpr Token kEndToken = 0;

// The end token, the control tokens, the 256 bytes, and then the pieces.
inline Tokenizer tokenizer_with(const std::vector<std::string>& controls,
                                const std::vector<std::string>& pieces = {}, bool leading_space = false) {
  std::vector<std::string> tokens = {"</s>"};
  tokens.insert(tokens.end(), controls.begin(), controls.end());
  std::vector<int64_t> types(tokens.size(), 3);
  for (int byte = 0; byte < 256; ++byte) tokens.push_back(fmt::format("<0x{:02X}>", byte));
  types.resize(tokens.size(), 6);
  tokens.insert(tokens.end(), pieces.begin(), pieces.end());
  types.resize(tokens.size(), 1);
  Checkpoint checkpoint;
  Metadata& keys = checkpoint.metadata;
  keys.set("tokenizer.ggml.model", std::string("llama"));
  keys.set("tokenizer.ggml.scores", std::vector<double>(tokens.size()));
  keys.set("tokenizer.ggml.tokens", std::move(tokens));
  keys.set("tokenizer.ggml.token_type", std::move(types));
  keys.set("tokenizer.ggml.bos_token_id", int64_t{kEndToken});
  keys.set("tokenizer.ggml.eos_token_id", int64_t{kEndToken});
  keys.set("tokenizer.ggml.unknown_token_id", int64_t{kEndToken});
  keys.set("tokenizer.ggml.add_bos_token", false);
  keys.set("tokenizer.ggml.add_space_prefix", leading_space);
  return Tokenizer(checkpoint);
}

// By bytes alone.
inline bool accepts(const Grammar& grammar, std::string_view text) {
  constraint::Automaton automaton(grammar);
  return automaton.can_end(automaton.after(automaton.after(automaton.start(), grammar.prefix), text));
}

// Picks allowed tokens at random, with a liking for those that close things. Nothing if it runs too long.
// Throws if it gets stuck.
inline std::optional<std::string> random_reply(const Grammar& grammar, const TokenIndex& index,
                                               uint32_t seed) {
  std::mt19937 random(seed);
  Matcher matcher(grammar, index);
  std::string text;
  for (int step = 0; step < 1500; ++step) {
    std::vector<Token> allowed;
    for (Token token = 0; token < index.tokenizer().size(); ++token) {
      const std::string_view piece = index.tokenizer().piece(token);
      const bool closes = token == kEndToken ||
                          (piece.size() == 1 && std::string_view("\"]},").find(piece[0]) != piece.npos) ||
                          piece.find("</") != piece.npos || index.tokenizer().is_control(token);
      if (matcher.allowed().contains(token)) allowed.insert(allowed.end(), closes ? 25 : 1, token);
    }
    if (allowed.empty()) throw std::logic_error("no token can follow " + text);
    const Token token = allowed[random() % allowed.size()];
    if (token == kEndToken) return text;
    text += index.tokenizer().piece(token);
    matcher.accept(token);
  }
  return std::nullopt;
}

}  // namespace suri::testing
