#pragma once

#include <vector>

#include "backends/vulkan/shaders/arguments.h"
#include "formats/tensor.h"

// How a matrix lies on the device. Its blocks keep their bytes, and so their size. Each is cut into a wide
// part, of whole 16-byte words, and a narrow rest. A panel has the wide words of its 16 rows interleaved, so
// that neighbouring threads read neighbouring words, and then their narrow bytes, interleaved by fours.
namespace suri::vulkan {

struct BlockLayout {
  explicit BlockLayout(TensorType tensor_type);

  TensorType type;
  uint size;        // values; floats are taken eight at a time
  uint wide_first;  // byte
  uint wide_words;
  uint narrow_bytes;

  bool is_float() const { return type_info(type).block_size == 1; }
  size_t panel_bytes(int64_t columns) const;

  // The first constants of units.glsl.
  std::vector<uint> constants() const {
    return {static_cast<uint>(type), size, wide_first, wide_words, narrow_bytes};
  }
};

// `rows` holds up to 16 as they lie in a file. The rest of the panel becomes zeros.
void pack_panel(const BlockLayout& layout, int64_t columns, std::span<const std::byte> rows,
                std::byte* panel);

// The type's codebook as whole bytes, as units.glsl reads it; empty if it has none.
std::vector<uint> codebook_words(TensorType type);

}  // namespace suri::vulkan
