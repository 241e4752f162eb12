#include "engine/landmarks.h"

#include <algorithm>

#include "cache/prefix_index.h"
#include "text/tokenizer.h"

namespace suri {
namespace {

// Each landmark cuts a step short, which costs about as much as reading this many tokens.
constexpr int kLandmarkCost = 8;

// A text without boundaries is most often changed within this many tokens of its end.
constexpr int kTailTokens = 128;

// What a template puts after the last message is shorter than this.
constexpr int kReplyHeading = 32;

// How many tokens of the whole stay the same if the text changes from `offset` on.
int tokens_before(const RenderedChat& chat, size_t offset, std::span<const Token> whole,
                  const Tokenizer& tokenizer) {
  RenderedChat start{chat.text.substr(0, offset)};
  for (const MessageSpan& span : chat.spans) {
    if (span.bytes.begin < offset)
      start.spans.push_back({{span.bytes.begin, std::min(span.bytes.end, offset)}, span.message});
  }
  // The last one may merge with what follows it.
  return std::max(common_prefix(encode_chat(start, tokenizer), whole) - 1, 0);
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
  if (size > 2 * kTailTokens && boundaries.empty()) landmarks.insert(size - kTailTokens);
  landmarks.insert(size - 1);  // the last token is read again in any case, for its logits
  return landmarks;
}

// A next turn may write the reply's heading anew, but keeps the last message.
int choose_anchor(const std::set<int>& landmarks) {
  if (landmarks.empty()) return 0;
  const int last = *landmarks.rbegin();
  return landmarks.size() > 1 && last - *++landmarks.rbegin() < kReplyHeading ? *++landmarks.rbegin() : last;
}

Request chat_request(const PreparedChat& prepared, const Tokenizer& tokenizer, Request request) {
  const RenderedChat& chat = prepared.prompt;
  request.prompt = encode_chat(chat, tokenizer);
  request.boundaries.clear();
  request.starts_text = !prepared.continues_text;
  request.grammar = prepared.grammar;
  request.syntax = prepared.syntax;
  int last = -1;
  for (const MessageSpan& span : chat.spans) last = std::max(last, span.message);
  // An edit changes the last message. A next turn adds one, and may write the reply before it anew.
  const auto add = [&](auto span, size_t ByteRange::*side) {
    request.boundaries.push_back(tokens_before(chat, span->bytes.*side, request.prompt, tokenizer));
  };
  if (last < 0) return request;
  for (const int message : std::set{std::min(1, last), last}) {
    const auto span = std::ranges::find(chat.spans, message, &MessageSpan::message);
    if (span != chat.spans.end()) add(span, &ByteRange::begin);
  }
  add(std::ranges::find(chat.spans.rbegin(), chat.spans.rend(), last, &MessageSpan::message),
      &ByteRange::end);
  return request;
}

}  // namespace suri
