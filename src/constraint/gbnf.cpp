#include "constraint/gbnf.h"

#include <algorithm>

#include "base/error.h"
#include "base/naming_errors.h"
#include "constraint/compile_budget.h"
#include "constraint/gbnf_syntax.h"
#include "constraint/rules/network_rule.h"

namespace suri {
namespace constraint {
namespace {

class GbnfCompiler {
 public:
  GbnfCompiler(Grammar& grammar, std::vector<GbnfDefinition> definitions, const std::string& name)
      : grammar_(grammar),
        definitions_(std::move(definitions)),
        name_(name),
        can_end_(definitions_.size()),
        rules_(definitions_.size(), kNoRule) {}

  RuleId compile() {
    for (const GbnfDefinition& definition : definitions_) {
      if (!definition.body)
        throw FormatError("{}: line {}: the rule {} is not defined", name_, definition.line,
                          quote(definition.name));
    }
    naming_errors(name_, [&] { find_ending_rules(); });
    const RuleId root = rule_of(0);
    while (!unbuilt_.empty()) {
      const int index = unbuilt_.back();
      unbuilt_.pop_back();
      try {
        build(*definitions_[index].body, rules_[index]);
      } catch (const LimitError& error) {
        throw LimitError("{}: line {}: {}", name_, definitions_[index].line, error.what());
      }
    }
    return root;
  }

 private:
  using Kind = GbnfNode::Kind;
  using Node = NetworkRule::Node;

  bool can_end(const GbnfNode& node) const {
    CompileBudget::spend(1);
    const auto part_can_end = [&](const GbnfNode& part) { return can_end(part); };
    if (node.kind == Kind::kRule) return can_end_[node.rule];
    if (node.kind == Kind::kChoice) return std::ranges::any_of(node.parts, part_can_end);
    return (node.kind == Kind::kRepeat && node.least == 0) || std::ranges::all_of(node.parts, part_can_end);
  }

  static void note_users(const GbnfNode& node, int user, std::vector<std::vector<int>>& users) {
    if (node.kind == Kind::kRule && (users[node.rule].empty() || users[node.rule].back() != user))
      users[node.rule].push_back(user);
    for (const GbnfNode& part : node.parts) note_users(part, user, users);
  }

  void find_ending_rules() {
    std::vector<std::vector<int>> users(definitions_.size());
    std::vector<int> queue;
    for (int index = 0; index < std::ssize(definitions_); ++index) {
      note_users(*definitions_[index].body, index, users);
      queue.push_back(index);
    }
    for (size_t done = 0; done < queue.size(); ++done) {
      const int index = queue[done];
      if (can_end_[index] || !can_end(*definitions_[index].body)) continue;
      can_end_[index] = true;
      queue.insert(queue.end(), users[index].begin(), users[index].end());
    }
  }

  RuleId rule_of(int index) {
    const GbnfDefinition& definition = definitions_[index];
    if (!can_end_[index])
      throw FormatError("{}: line {}: the rule {} can never end", name_, definition.line,
                        quote(definition.name));
    if (rules_[index] == kNoRule) {
      rules_[index] = grammar_.declare();
      unbuilt_.push_back(index);
    }
    return rules_[index];
  }

  RuleId build(const GbnfNode& body, RuleId id) {
    auto network = std::make_unique<NetworkRule>();
    network->start_at(add(*network, body, NetworkRule::kEnd));
    if ((nodes_ += network->size()) > kMaxNetworkNodes) {
      throw LimitError("with its repetitions written out, the grammar has more than {} parts",
                       kMaxNetworkNodes);
    }
    return grammar_.define(id, std::move(network));
  }

  Node add(NetworkRule& network, const GbnfNode& node, Node next) {
    switch (node.kind) {
      case Kind::kText:
        return network.text(node.text, next);
      case Kind::kCharacters:
        return network.one_of(node.characters, next);
      case Kind::kToken:
        return network.token(node.token, next);
      case Kind::kRule:
        return network.call(rule_of(node.rule), next);
      case Kind::kSequence:
        for (auto part = node.parts.rbegin(); part != node.parts.rend(); ++part)
          next = add(network, *part, next);
        return next;
      case Kind::kChoice: {
        if (node.parts.size() == 1) return add(network, node.parts[0], next);
        const Node fork = network.choice({});
        for (const GbnfNode& part : node.parts) network.add_option(fork, add(network, part, next));
        return fork;
      }
      default:
        return add_repeat(network, node, next);
    }
  }

  // What is needed more than once becomes a rule, so that nested counts add up and do not multiply.
  Node add_repeat(NetworkRule& network, const GbnfNode& repeat, Node next) {
    const bool loops = repeat.most == kUnbounded;
    const RuleId shared =
        (loops ? repeat.least : repeat.most) > 1 ? build(repeat.parts[0], grammar_.declare()) : kNoRule;
    const auto once = [&](Node after) {
      return shared == kNoRule ? add(network, repeat.parts[0], after) : network.call(shared, after);
    };
    Node first = next;
    uint32_t least = repeat.least;
    if (loops) {
      const Node loop = network.choice({next});
      first = once(loop);
      network.add_option(loop, first);
      if (least-- == 0) return loop;
    } else {
      for (uint32_t i = least; i < repeat.most; ++i) first = network.choice({once(first), next});
    }
    for (uint32_t i = 0; i < least; ++i) first = once(first);
    return first;
  }

  Grammar& grammar_;
  const std::vector<GbnfDefinition> definitions_;
  const std::string& name_;
  std::vector<bool> can_end_;
  std::vector<RuleId> rules_;
  std::vector<int> unbuilt_;
  size_t nodes_ = 0;
};

}  // namespace
}  // namespace constraint

Grammar::RuleId add_gbnf(Grammar& grammar, std::string_view source, const std::string& name,
                         const Tokenizer& tokenizer) {
  return constraint::GbnfCompiler(grammar, constraint::parse_gbnf(source, name, tokenizer), name).compile();
}

}  // namespace suri
