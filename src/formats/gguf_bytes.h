#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// How a GGUF header spells numbers and strings.
namespace suri {

template <class T>
void append_gguf_number(std::string& bytes, T number) {
  bytes.append(reinterpret_cast<const char*>(&number), sizeof number);
}

inline void append_gguf_string(std::string& bytes, std::string_view text) {
  append_gguf_number<uint64_t>(bytes, text.size());
  bytes += text;
}

}  // namespace suri
