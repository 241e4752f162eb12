#pragma once

#include <functional>
#include <random>

#include "fuzz/target.h"

// Changes of single bytes seldom get past a parser's first checks. These keep an input's form, and change
// what it says.
namespace suri::fuzz {

class Dice {
 public:
  explicit Dice(std::function<std::string(std::string)> mutate) : mutate_bytes(std::move(mutate)) {}

  void seed(uint32_t value) { random_.seed(value); }
  size_t below(size_t limit) { return random_() % limit; }
  template <class Items>
  auto& pick(Items& items) {
    return items[below(std::size(items))];
  }

  // One that is near this one, or at an edge.
  int64_t number_like(int64_t number);
  double odd_float();

  const std::function<std::string(std::string)> mutate_bytes;

 private:
  std::minstd_rand random_;
};

// Each takes its new parts from `donor`, which is another body, and returns false if `body` is not its kind.
bool mutate_json(std::string& body, const std::string& donor, Dice& dice);
bool mutate_gguf(std::string& body, const std::string& donor, Dice& dice);
bool mutate_state(std::string& body, const std::string& donor, Dice& dice);

}  // namespace suri::fuzz
