#pragma once

#include <optional>
#include <string>
#include <vector>

#include "text/regex.h"

namespace suri {

// adapter_config.json. Modules and parameters are named as in the model, without PEFT's prefix.
class PeftConfig {
 public:
  // Refuses every setting with which PEFT would compute more than a plain LoRA.
  explicit PeftConfig(const std::string& path);

  // `key` is the name of a module, or of a parameter that is a target itself.
  int rank(const std::string& key) const;
  float gain(const std::string& key) const;

  // The module's parameters that are targets, in the order in which PEFT wraps them.
  std::vector<std::string> parameters(const std::string& module) const;

 private:
  // The first pattern that matches a key gives its value.
  struct Patterned {
    double usual = 8;
    std::vector<std::pair<Regex, double>> patterns;

    double of(const std::string& key) const;
  };

  Patterned ranks_;
  Patterned alphas_;
  bool is_stabilised_ = false;
  std::vector<std::string> parameters_;
};

}  // namespace suri
