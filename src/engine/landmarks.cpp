#include "engine/landmarks.h"

#include <algorithm>

#include "base/error.h"
#include "cache/prefix_index.h"
#include "text/tokenizer.h"
#include "vision/vision.h"

namespace suri {
namespace {

// Each landmark cuts a step short, which costs about as much as reading this many tokens.
constexpr int kLandmarkCost = 8;

// A text without boundaries is most often changed within this many tokens of its end.
constexpr int kTailTokens = 128;

// What a template puts after the last message is shorter than this.
constexpr int kReplyHeading = 32;

// A tile is encoded whole, so a text never resumes inside one.
int outside_tiles(int length, std::span<const PlacedTile> tiles) {
  for (const auto& [first, tile] : tiles) {
    if (length > first && length < first + tile->tokens) return first;
  }
  return length;
}

}  // namespace

std::set<int> find_landmarks(const Request& request, const Tokenizer& tokenizer) {
  const auto size = static_cast<int>(request.prompt.size());
  std::vector<int> boundaries = request.boundaries;
  for (int index = 0; request.boundaries.empty() && index < size; ++index) {
    if (tokenizer.ends_generation(request.prompt[index])) boundaries.push_back(index + 1);
  }
  std::erase_if(boundaries, [&](int boundary) { return boundary < kLandmarkCost || boundary >= size; });
  std::ranges::sort(boundaries);
  if (boundaries.size() > 4) boundaries.erase(boundaries.begin() + 1, boundaries.end() - 3);

  std::set<int> landmarks(boundaries.begin(), boundaries.end());
  if (size > 2 * kTailTokens && boundaries.empty())
    landmarks.insert(outside_tiles(size - kTailTokens, request.tiles));
  // Another question about the same pictures must not encode them again.
  if (const auto& tiles = request.tiles; !tiles.empty()) {
    const int end = tiles.back().first + tiles.back().tile->tokens;
    if (end < size) landmarks.insert(end);
  }
  landmarks.insert(outside_tiles(size - 1, request.tiles));  // it is read again in any case, for its logits
  return landmarks;
}

// A next turn may write the reply's heading anew, but keeps the last message.
int choose_anchor(const std::set<int>& landmarks) {
  if (landmarks.empty()) return 0;
  const int last = *landmarks.rbegin();
  return landmarks.size() > 1 && last - *++landmarks.rbegin() < kReplyHeading ? *++landmarks.rbegin() : last;
}

std::vector<size_t> message_boundaries(std::span<const MessageSpan> spans) {
  int last = -1;
  for (const MessageSpan& span : spans) last = std::max(last, span.message);
  if (last < 0) return {};
  // An edit changes the last message. A next turn adds one, and may write the reply before it anew.
  std::vector<size_t> offsets;
  for (const int message : std::set{std::min(1, last), last}) {
    const auto span = std::ranges::find(spans, message, &MessageSpan::message);
    if (span != spans.end()) offsets.push_back(span->bytes.begin);
  }
  offsets.push_back(std::ranges::find(spans.rbegin(), spans.rend(), last, &MessageSpan::message)->bytes.end);
  return offsets;
}

// The last one may merge with what follows it.
int lasting_tokens(std::span<const Token> start, std::span<const Token> whole) {
  return std::max(common_prefix(start, whole) - 1, 0);
}

Request with_reply_rules(const PreparedChat& prepared, Request request) {
  request.starts_text = !prepared.continues_text;
  request.grammar = prepared.grammar;
  request.syntax = prepared.syntax;
  return request;
}

Request chat_request(const PreparedChat& prepared, const Tokenizer& tokenizer, Request request) {
  if (!prepared.images.empty())
    throw UnsupportedError("{}: pictures are not supported here", prepared.images[0].field);
  const RenderedChat& chat = prepared.prompt;
  request.prompt = encode_chat(chat, tokenizer);
  request.tiles.clear();
  request.boundaries.clear();
  for (const size_t offset : message_boundaries(chat.spans))
    request.boundaries.push_back(
        lasting_tokens(encode_chat(slice_of(chat, {0, offset}), tokenizer), request.prompt));
  return with_reply_rules(prepared, std::move(request));
}

}  // namespace suri
