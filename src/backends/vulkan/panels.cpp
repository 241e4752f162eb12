#include "backends/vulkan/panels.h"

#include <cstring>

#include "base/types.h"
#include "quant/blocks.h"
#include "quant/codebook_blocks.h"

namespace suri::vulkan {
namespace {

// Where the codes start, or where a block that they do not end starts.
uint first_wide_byte(TensorType type) {
  using enum TensorType;
  const TypeInfo& info = type_info(type);
  if (info.block_size == 32 || type == kQ1_0 || type == kIQ4_XS) return info.block_bytes % 16;
  const bool starts_with_scale = type == kIQ1_S || type == kIQ2_XXS || type == kIQ2_XS || type == kIQ2_S ||
                                 type == kIQ3_XXS || type == kIQ3_S;
  return starts_with_scale ? 2 : 0;
}

std::vector<uint> nibble_pairs(const int8_t (&values)[16]) {
  std::vector<uint> words(256);
  for (size_t byte = 0; byte < words.size(); ++byte)
    words[byte] = static_cast<uint8_t>(values[byte % 16]) | static_cast<uint8_t>(values[byte / 16]) << 8;
  return words;
}

std::vector<uint> entries_as_bytes(std::span<const uint16_t> entries, int width, const float* levels,
                                   float factor, float offset = 0) {
  std::vector<uint> words(entries.size() * width / 4);
  for (size_t i = 0; i < entries.size() * width; ++i) {
    const float level = levels[level_in(entries[i / width], width, static_cast<int>(i % width))];
    words[i / 4] |= static_cast<uint>(level * factor + offset) << i % 4 * 8;
  }
  return words;
}

}  // namespace

BlockLayout::BlockLayout(TensorType tensor_type) : type(tensor_type) {
  size = is_float() ? 8 : type_info(type).block_size;
  const auto bytes = static_cast<uint>(row_bytes(type, size));
  wide_first = first_wide_byte(type);
  wide_words = (bytes - wide_first) / 16;
  narrow_bytes = bytes - 16 * wide_words;
}

size_t BlockLayout::panel_bytes(int64_t columns) const {
  const size_t blocks = divide_up(columns, size);
  return kPanelRows * (16 * blocks * wide_words + round_up(blocks * narrow_bytes, 4));
}

void pack_panel(const BlockLayout& layout, int64_t columns, std::span<const std::byte> rows,
                std::byte* panel) {
  const size_t stride = row_bytes(layout.type, columns);
  const size_t blocks = divide_up(columns, layout.size);
  const size_t wide_bytes = size_t{16} * layout.wide_words;
  std::byte* narrow = panel + kPanelRows * blocks * wide_bytes;
  if (rows.size() < kPanelRows * stride || columns % layout.size != 0 ||
      blocks * layout.narrow_bytes % 4 != 0)
    std::memset(panel, 0, layout.panel_bytes(columns));
  for (size_t lane = 0; lane < rows.size() / stride; ++lane) {
    const std::byte* row = &rows[lane * stride];
    for (size_t block = 0; block < blocks; ++block) {
      const size_t start = block * (wide_bytes + layout.narrow_bytes);
      for (size_t word = 0; word < layout.wide_words; ++word) {
        const size_t from = start + layout.wide_first + 16 * word;
        std::byte* to = panel + ((block * layout.wide_words + word) * kPanelRows + lane) * 16;
        if (from + 16 <= stride) {
          std::memcpy(to, row + from, 16);
        } else if (from < stride) {
          std::memcpy(to, row + from, stride - from);
        }
      }
      for (size_t i = 0, byte = block * layout.narrow_bytes; i < layout.narrow_bytes; ++i, ++byte)
        narrow[(byte / 4 * kPanelRows + lane) * 4 + byte % 4] =
            row[start + i + (i < layout.wide_first ? 0 : wide_bytes)];
    }
  }
}

std::vector<uint> codebook_words(TensorType type) {
  using enum TensorType;
  if (type == kIQ4_NL || type == kIQ4_XS) return nibble_pairs(kIq4Values);
  if (type == kMXFP4) return nibble_pairs(kFp4Values);
  if (type == kIQ1_S || type == kIQ1_M) return entries_as_bytes(kIq1Codebook, 8, kIq1Levels, 8, 8);
  if (type == kIQ2_XXS) return entries_as_bytes(kIq2XxsCodebook, 8, kIq2Levels, 8);
  if (type == kIQ2_XS) return entries_as_bytes(kIq2XsCodebook, 8, kIq2Levels, 8);
  if (type == kIQ2_S) return entries_as_bytes(kIq2SCodebook, 8, kIq2Levels, 8);
  if (type == kIQ3_XXS) return entries_as_bytes(kIq3XxsCodebook, 4, kIq3XxsLevels, 2);
  if (type == kIQ3_S) return entries_as_bytes(kIq3SCodebook, 4, kIq3SLevels, 2);
  return {};
}

}  // namespace suri::vulkan
