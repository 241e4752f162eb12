#include "text/tokenizer.h"

#include <algorithm>

#include "formats/checkpoint.h"
#include "text/pipeline.h"
#include "text/unicode.h"

namespace suri {
namespace {

// The bytes that a token stands for, in `buffer` or in the vocabulary.
std::string_view decode_piece(const Pipeline& pipeline, Token token, std::string& buffer) {
  const std::string_view spelling = pipeline.vocabulary.spelling(token);
  const TokenType type = pipeline.vocabulary.type(token);
  const PieceStyle& style = pipeline.style;
  buffer.clear();
  if (type == TokenType::kUnused) return {};
  if (pipeline.vocabulary.is_control(token)) return spelling;
  if (const auto byte = type == TokenType::kByte ? parse_byte_spelling(spelling) : std::nullopt) {
    return buffer += static_cast<char>(*byte);
  }
  if (style.byte_level) {
    return type != TokenType::kUserDefined && append_spelled_bytes(buffer, spelling) ? buffer : spelling;
  }
  if (style.later_prefix) {
    if (spelling.starts_with(*style.later_prefix)) return spelling.substr(style.later_prefix->size());
    return buffer.append(" ").append(spelling);
  }
  if (style.space_mark.empty()) return spelling;
  append_replacing(buffer, spelling, style.space_mark, " ");
  return buffer;
}

void check_literal_ranges(std::span<const ByteRange> ranges, size_t text_size) {
  size_t previous_end = 0;
  for (const ByteRange range : ranges) {
    if (range.begin < previous_end || range.end < range.begin || range.end > text_size) {
      throw ArgumentError("the literal range {} to {} is out of order, or outside the text of {} bytes",
                          range.begin, range.end, text_size);
    }
    previous_end = range.end;
  }
}

}  // namespace

Tokenizer::Tokenizer(const Checkpoint& checkpoint) {
  auto parts = std::make_unique<Parts>();
  if (checkpoint.format == CheckpointFormat::kGguf) {
    load_gguf_tokenizer(checkpoint.metadata, *parts);
  } else {
    load_folder_tokenizer(checkpoint, *parts);
  }
  std::string buffer;
  for (Token token = 0; token < parts->vocabulary.size(); ++token) {
    parts->pieces.push_back(decode_piece(*parts, token, buffer));
  }
  parts_ = std::move(parts);
}

Tokenizer::Tokenizer(Tokenizer&&) noexcept = default;
Tokenizer& Tokenizer::operator=(Tokenizer&&) noexcept = default;
Tokenizer::~Tokenizer() = default;

int Tokenizer::size() const { return parts_->vocabulary.size(); }

std::vector<Token> Tokenizer::encode(std::string_view text, const EncodeOptions& options) const {
  check_literal_ranges(options.literal, text.size());
  std::vector<Token> tokens;
  tokens.reserve(text.size() / 4 + 2);
  for (const FrameItem& item : parts_->single) {
    if (item.token == kNoToken) {
      parts_->encode(text, options, tokens);
    } else if (options.add_special) {
      tokens.push_back(item.token);
    }
  }
  return tokens;
}

std::vector<Token> Tokenizer::encode_pair(std::string_view first, std::string_view second,
                                          std::vector<int>* segment_ids) const {
  std::vector<Token> tokens;
  if (segment_ids != nullptr) segment_ids->clear();
  for (const FrameItem& item : parts_->pair) {
    if (item.token == kNoToken) {
      parts_->encode(item.text == 0 ? first : second, {.parse_special = false}, tokens);
    } else {
      tokens.push_back(item.token);
    }
    if (segment_ids != nullptr) segment_ids->resize(tokens.size(), item.segment);
  }
  return tokens;
}

std::string_view Tokenizer::piece(Token token) const {
  return parts_->vocabulary.contains(token) ? parts_->pieces[token] : std::string_view();
}

std::optional<Token> Tokenizer::find(std::string_view spelling) const {
  const Token token = parts_->vocabulary.find(spelling);
  return token == kNoToken ? std::nullopt : std::optional(token);
}

const Vocabulary& Tokenizer::vocabulary() const { return parts_->vocabulary; }

std::string_view Tokenizer::kind() const {
  return parts_->style.byte_level ? "gpt2" : parts_->style.later_prefix ? "bert" : "llama";
}

bool Tokenizer::is_control(Token token) const {
  return parts_->vocabulary.contains(token) && parts_->vocabulary.is_control(token);
}

bool Tokenizer::ends_generation(Token token) const {
  return std::find(parts_->stops.begin(), parts_->stops.end(), token) != parts_->stops.end();
}

const std::vector<Token>& Tokenizer::suppressed() const { return parts_->suppressed; }
std::optional<Token> Tokenizer::bos() const { return parts_->bos; }
std::optional<Token> Tokenizer::eos() const { return parts_->eos; }
bool Tokenizer::adds_bos() const { return parts_->bos == parts_->single.front().token; }

}  // namespace suri
