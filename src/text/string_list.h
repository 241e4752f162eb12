#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace suri {

// Many short strings in one allocation.
class StringList {
 public:
  size_t size() const { return offsets_.size() - 1; }
  size_t bytes() const { return bytes_.size(); }

  std::string_view operator[](size_t index) const {
    return {bytes_.data() + offsets_[index], offsets_[index + 1] - offsets_[index]};
  }

  void push_back(std::string_view text) {
    bytes_ += text;
    offsets_.push_back(bytes_.size());
  }

 private:
  std::string bytes_;
  std::vector<size_t> offsets_{0};
};

}  // namespace suri
