// /tokenize and /detokenize.
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "base/utf8.h"
#include "server/routes/generation.h"
#include "server/routes/wording.h"

namespace suri::server {
namespace {

// The reply for this much is within its own limit, even if each byte is a token.
void check_text_for_pieces(const Json& content) {
  constexpr size_t kMostMebibytes = 8;
  if (prompt_text_bytes(content) > kMostMebibytes << 20)
    reject("content", fmt::format("with pieces, its text may have at most {} MiB", kMostMebibytes));
}

// A few bytes of a request can ask for a long piece.
void check_reply_bytes(std::span<const Token> tokens, size_t more_each, const Tokenizer& tokenizer,
                       const char* field) {
  constexpr size_t kMostMebibytes = 256;
  size_t bytes = 0;
  for (const Token token : tokens) bytes += tokenizer.piece(token).size() + more_each;
  if (bytes > kMostMebibytes << 20)
    reject(field, fmt::format("the reply would be larger than the limit of {} MiB", kMostMebibytes));
}

}  // namespace

HttpResponse tokenize_text(Call& call) {
  Fields& body = call.body;
  const EncodeOptions options{body.get("add_special", false), body.get("parse_special", true)};
  const bool with_pieces = body.get("with_pieces", false);
  const Json* content = body.find("content");
  if (with_pieces && content != nullptr) check_text_for_pieces(*content);
  const std::vector<Token> tokens =
      content == nullptr
          ? std::vector<Token>{}
          : read_prompt(*content, "content", call.service.lexicon().within(kAnyContext), options).tokens;
  if (!with_pieces) return {200, fmt::format(R"({{"tokens":[{}]}})", fmt::join(tokens, ","))};
  check_reply_bytes(tokens, std::size(R"({"id":123456,"piece":""})"), call.service.tokenizer, "content");
  std::string list;
  for (const Token token : tokens) {
    const std::string_view piece = call.service.tokenizer.piece(token);
    const bool is_text = find_invalid_utf8(piece) == std::string_view::npos;
    if (!list.empty()) list += ',';
    list += dump({{"id", token},
                  {"piece", is_text ? Json(piece) : Json(std::vector<uint8_t>(piece.begin(), piece.end()))}});
  }
  return {200, R"({"tokens":[)" + list + "]}"};
}

HttpResponse detokenize_tokens(Call& call) {
  const auto tokens = call.body.get("tokens", std::vector<Token>{});
  for (const Token token : tokens) check_token(token, call.service.lexicon(), "tokens");
  check_reply_bytes(tokens, 0, call.service.tokenizer, "tokens");
  return {200, dump({{"content", spell_tokens(tokens, call.service.tokenizer)}})};
}

}  // namespace suri::server
