#include "constraint/rules/network_rule.h"

#include <algorithm>

#include "base/error.h"
#include "constraint/limits.h"
#include "constraint/rules/utf8_blocks.h"

namespace suri::constraint {

NetworkRule::Node NetworkRule::add(Vertex vertex) {
  if (nodes_.size() >= kMaxNetworkNodes) {
    throw LimitError("with its repetitions written out, a rule has more than {} parts", kMaxNetworkNodes);
  }
  nodes_.push_back(std::move(vertex));
  return static_cast<Node>(nodes_.size()) - 1;
}

NetworkRule::Node NetworkRule::text(std::string_view bytes, Node next) {
  for (auto byte = bytes.rbegin(); byte != bytes.rend(); ++byte) {
    next = add({.bytes = {{static_cast<uint8_t>(*byte), static_cast<uint8_t>(*byte), next}}});
  }
  return next;
}

// The node that reads the last `bytes` bytes of a character in `block`, or -1 if the set has none of them.
// any[n] reads n bytes of any character, and is made when it is first needed.
NetworkRule::Node NetworkRule::continuation(const Characters& characters, CharacterRange block, int bytes,
                                            std::array<Node, 4>& any) {
  const auto range = std::ranges::lower_bound(characters.ranges(), block.first, {}, &CharacterRange::last);
  if (block.first > block.last || range == characters.ranges().end() || range->first > block.last) return -1;
  const char32_t span = 1 << 6 * bytes;
  const bool is_full =
      block.last - block.first + 1 == span && range->first <= block.first && range->last >= block.last;
  if (is_full && any[bytes] >= 0) return any[bytes];
  Vertex vertex;
  for (int byte = 0x80; byte < 0xC0; ++byte) {
    const Node next = continuation(characters, after_continuation(block, bytes, byte), bytes - 1, any);
    if (next >= 0) add_byte(vertex, byte, next);
  }
  const Node node = add(std::move(vertex));
  if (is_full) any[bytes] = node;
  return node;
}

void NetworkRule::add_byte(Vertex& vertex, uint8_t byte, Node next) {
  if (vertex.bytes.empty() || vertex.bytes.back().next != next || vertex.bytes.back().last + 1 != byte) {
    vertex.bytes.push_back({byte, byte, next});
  }
  vertex.bytes.back().last = byte;
}

NetworkRule::Node NetworkRule::one_of(const Characters& characters, Node next) {
  std::array<Node, 4> any = {next, -1, -1, -1};
  Vertex vertex;
  for (int byte = 0; byte < 256; ++byte) {
    const Utf8Lead lead = read_lead(byte);
    if (const Node rest = continuation(characters, lead.block, lead.continuations, any); rest >= 0)
      add_byte(vertex, byte, rest);
  }
  return add(std::move(vertex));
}

NetworkRule::Node NetworkRule::token(TokenChoice choice, Node next) {
  return add({.tokens = choice, .next = next});
}
NetworkRule::Node NetworkRule::call(RuleId rule, Node next) { return add({.callee = rule, .next = next}); }
NetworkRule::Node NetworkRule::choice(std::vector<Node> options) {
  return add({.skips = std::move(options)});
}

void NetworkRule::expand(const Place& place, Notes& /*notes*/, Moves& moves) const {
  const Vertex& vertex = nodes_[place[0]];
  const Place then{static_cast<uint32_t>(vertex.next)};
  moves.ends = place[0] == kEnd;
  moves.reads = !vertex.bytes.empty();
  for (const Node next : vertex.skips) moves.skips.push_back({static_cast<uint32_t>(next)});
  if (vertex.tokens) moves.tokens.push_back({*vertex.tokens, then});
  if (vertex.callee != kNoRule)
    moves.calls.push_back({vertex.callee, vertex.next == kEnd ? std::nullopt : std::optional(then)});
}

bool NetworkRule::read(Place& place, uint8_t byte, Notes& /*notes*/) const {
  for (const ByteEdge& edge : nodes_[place[0]].bytes) {
    if (byte < edge.first || byte > edge.last) continue;
    place[0] = edge.next;
    return true;
  }
  return false;
}

}  // namespace suri::constraint
