#pragma once

#include <optional>
#include <string>
#include <vector>

#include "formats/gguf_keys.h"

namespace suri::fuzz {

// A GGUF header taken apart, with no check of what it says.
struct GgufParts {
  struct Listing {
    std::string name;
    std::vector<uint64_t> sizes;
    uint32_t type = 0;
  };

  std::vector<GgufKeys::Entry> keys;
  std::vector<Listing> tensors;

  static std::optional<GgufParts> split(std::string_view header);
  std::string join() const;  // with the tensors one after another
  uint64_t data_bytes() const;
};

// The file for a header, with small numbers for weights. Inputs leave those out, since no parser reads them.
std::string with_weights(std::string header);

}  // namespace suri::fuzz
