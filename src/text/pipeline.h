#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "text/added_tokens.h"
#include "text/normalizer.h"
#include "text/pre_tokenizer.h"
#include "text/string_list.h"
#include "text/tokenizer.h"
#include "text/vocabulary.h"
#include "text/word_model.h"

namespace suri {

class Metadata;

// One place in the model's input: a fixed token, or the tokens of the first or second text.
struct FrameItem {
  Token token = kNoToken;
  int text = 0;  // where there is no token
  int segment = 0;
};

using Frame = std::vector<FrameItem>;

// How to get from a token's spelling to the bytes that it stands for.
struct PieceStyle {
  bool byte_level = false;
  std::string space_mark;                   // written for a space, unless empty
  std::optional<std::string> later_prefix;  // WordPiece: a token without it starts a word
  bool leading_space = false;               // a text's first word gets a space that it did not have
};

// A tokenizer of any kind, from either format. Text passes through the first five members in order.
struct Pipeline {
  AddedTokenFinder raw_tokens;
  Normalizer normalizer;
  AddedTokenFinder normalized_tokens;
  PreTokenizer pre_tokenizer;
  WordModel model;

  Frame single = {{.text = 0}};
  Frame pair = {{.text = 0}, {.text = 1, .segment = 1}};

  Vocabulary vocabulary;  // the model refers to it, so a pipeline is filled in place
  PieceStyle style;
  std::optional<Token> bos;
  std::optional<Token> eos;
  std::vector<Token> stops;
  std::vector<Token> suppressed;

  // Call once the normalizer and the token types are final.
  void set_added_tokens(std::vector<AddedToken> tokens);

  // Adds the tokens with a usual end-of-turn spelling to `stops`, and makes them control tokens. Old
  // GGUF files list them as normal ones; `include_normal` takes those in too.
  void add_usual_stops(bool include_normal);

  // Appends the tokens of `text`, without the frame.
  void encode(std::string_view text, const EncodeOptions& options, std::vector<Token>& tokens) const;
};

struct Tokenizer::Parts : Pipeline {
  StringList pieces;
};

void load_gguf_tokenizer(const Metadata& metadata, Pipeline& pipeline);
void load_folder_tokenizer(const Checkpoint& checkpoint, Pipeline& pipeline);

}  // namespace suri
