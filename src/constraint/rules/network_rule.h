#pragma once

#include "constraint/languages/characters.h"
#include "constraint/rules/rule.h"

namespace suri::constraint {

// A rule as a graph, whose edges read bytes, tokens or other rules. It is built backwards: each method adds
// something that comes before the node `next`, and returns its first node.
class NetworkRule final : public Rule {
 public:
  using Node = int;
  static constexpr Node kEnd = 1;

  NetworkRule() : nodes_(2) {}

  Node text(std::string_view bytes, Node next);
  Node one_of(const Characters& characters, Node next);
  Node token(TokenChoice choice, Node next);
  Node call(RuleId rule, Node next);
  Node choice(std::vector<Node> options);
  void add_option(Node choice, Node option) { nodes_[choice].skips.push_back(option); }
  void start_at(Node first) { add_option(0, first); }

  size_t size() const { return nodes_.size(); }

  void expand(const Place& place, Notes& notes, Moves& moves) const override;
  bool read(Place& place, uint8_t byte, Notes& notes) const override;

 private:
  struct ByteEdge {
    uint8_t first;
    uint8_t last;
    Node next;
  };

  // Each is of one kind.
  struct Vertex {
    std::vector<ByteEdge> bytes;  // disjoint
    std::vector<Node> skips;
    RuleId callee = kNoRule;
    std::optional<TokenChoice> tokens;
    Node next = kEnd;  // after the call or the token
  };

  Node add(Vertex vertex);
  static void add_byte(Vertex& vertex, uint8_t byte, Node next);
  Node continuation(const Characters& characters, CharacterRange block, int bytes, std::array<Node, 4>& any);

  std::vector<Vertex> nodes_;
};

}  // namespace suri::constraint
