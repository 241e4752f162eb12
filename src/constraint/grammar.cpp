#include "constraint/grammar.h"

#include "constraint/rules/network_rule.h"

namespace suri {
namespace {

using constraint::NetworkRule;

NetworkRule::Node add_gap(NetworkRule& network, NetworkRule::Node next) {
  std::vector<NetworkRule::Node> indents = {next};
  for (const auto& [blank, most] : {std::pair(" ", kMaxIndent), std::pair("\t", kMaxIndent / 4)}) {
    NetworkRule::Node indent = network.text(blank, next);
    for (int count = 1; count < most; ++count) indent = network.text(blank, network.choice({next, indent}));
    indents.push_back(indent);
  }
  return network.choice({next, network.text(" ", next), network.text("\n", network.choice(indents))});
}

class RemainderRule final : public constraint::Rule {
 public:
  explicit RemainderRule(size_t index) : index_(index) {}

  void expand(const constraint::Place& /*place*/, constraint::Notes& /*notes*/,
              constraint::Moves& moves) const override {
    moves.remainder = index_;
  }

 private:
  size_t index_;
};

}  // namespace

Grammar::RuleId Grammar::remainder(Remainder remainder) {
  remainders_.push_back(std::move(remainder));
  return add(std::make_unique<RemainderRule>(remainders_.size() - 1));
}

Grammar::RuleId Grammar::declare() {
  rules_.emplace_back();
  return static_cast<RuleId>(rules_.size()) - 1;
}

Grammar::RuleId Grammar::define(RuleId id, std::unique_ptr<constraint::Rule> rule) {
  rules_[id] = std::move(rule);
  return id;
}

Grammar::RuleId Grammar::literal(std::string_view bytes) {
  auto network = std::make_unique<NetworkRule>();
  network->start_at(network->text(bytes, NetworkRule::kEnd));
  return add(std::move(network));
}

Grammar::RuleId Grammar::phrase(std::string_view text) {
  if (const auto known = phrases_.find(text); known != phrases_.end()) return known->second;
  auto network = std::make_unique<NetworkRule>();
  NetworkRule::Node next = NetworkRule::kEnd;
  for (auto byte = text.rbegin(); byte != text.rend(); ++byte) {
    next = *byte == kGap ? add_gap(*network, next) : network->text({&*byte, 1}, next);
  }
  network->start_at(next);
  return phrases_[std::string(text)] = add(std::move(network));
}

Grammar::RuleId Grammar::text(constraint::Texts texts, constraint::TextOptions options) {
  return add(std::make_unique<constraint::TextRule>(std::move(texts), options));
}

Grammar::RuleId Grammar::sequence(const std::vector<RuleId>& parts) {
  auto network = std::make_unique<NetworkRule>();
  NetworkRule::Node next = NetworkRule::kEnd;
  for (auto part = parts.rbegin(); part != parts.rend(); ++part) next = network->call(*part, next);
  network->start_at(next);
  return add(std::move(network));
}

Grammar::RuleId Grammar::choice(const std::vector<RuleId>& options, RuleId declared) {
  auto network = std::make_unique<NetworkRule>();
  for (const RuleId option : options) network->start_at(network->call(option, NetworkRule::kEnd));
  return define(declared == constraint::kNoRule ? declare() : declared, std::move(network));
}

Grammar::RuleId Grammar::repeated(RuleId part) {
  auto network = std::make_unique<NetworkRule>();
  const NetworkRule::Node loop = network->choice({NetworkRule::kEnd});
  network->add_option(loop, network->call(part, loop));
  network->start_at(loop);
  return add(std::move(network));
}

}  // namespace suri
