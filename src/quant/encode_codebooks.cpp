// The types whose values come from a codebook.
#include "quant/codebook_blocks.h"
#include "quant/codebook_search.h"
#include "quant/codecs.h"
#include "quant/packing.h"

namespace suri {
namespace search {
namespace {

template <size_t Groups>
Choices choose_with(const CodebookSearch& codebook, Multiples multiples, const Sample& sample) {
  const auto groups =
      make_groups<Groups>(sample, [&](const Sample& part) { return CodebookGroup(codebook, part); });
  Choices choices;
  const float scale =
      as_half(choose_multiples(groups, multiples, {0.85F, 0.9F, 0.94F, 0.97F, 1, 1.04F}, choices));
  for (size_t i = 0; i < Groups; ++i) {
    groups[i].write_codes(scale * multiples.at<float>(choices.multiples[i]),
                          choices.indices + 256 / Groups * i / codebook.width,
                          choices.signs + 32 / Groups * i);
  }
  choices.scale = float_to_half(scale);
  return choices;
}

template <const auto& Book, int Width, const auto& Levels, SignRule Rule, size_t Groups, int ScaleBits>
Choices choose_entries(const Sample& sample) {
  static const CodebookSearch codebook(Book, Width, Levels, Rule);
  return choose_with<Groups>(codebook, {1, 2, 1 << ScaleBits}, sample);
}

uint32_t signs_and_scale(const Choices& choices, int group) {
  uint32_t word = uint32_t{choices.multiples[group]} << 28;
  for (int i = 0; i < 4; ++i) word |= (choices.signs[4 * group + i] & 127) << 7 * i;
  return word;
}

void pack_entries(const Choices& choices, BlockIQ2_XXS& block) {
  block.scale = choices.scale;
  for (int i = 0; i < 32; ++i) block.groups[i / 4].indices[i % 4] = choices.indices[i];
  for (int group = 0; group < 8; ++group)
    block.groups[group].signs_and_scale = signs_and_scale(choices, group);
}

void pack_entries(const Choices& choices, BlockIQ2_XS& block) {
  block.scale = choices.scale;
  for (int i = 0; i < 32; ++i) block.eights[i] = choices.indices[i] | choices.signs[i] << 9;
  deal_bits<4>(choices.multiples, 0, 1, block.scales);
}

void pack_entries(const Choices& choices, BlockIQ2_S& block) {
  block.scale = choices.scale;
  deal_bits<8>(choices.indices, 0, 1, block.indices);
  deal_bits<2>(choices.indices, 8, 1, block.high_indices);
  deal_bits<8>(choices.signs, 0, 1, block.signs);
  deal_bits<4>(choices.multiples, 0, 1, block.scales);
}

void pack_entries(const Choices& choices, BlockIQ3_XXS& block) {
  block.scale = choices.scale;
  deal_bits<8>(choices.indices, 0, 1, block.indices);
  for (int group = 0; group < 8; ++group) block.signs_and_scales[group] = signs_and_scale(choices, group);
}

void pack_entries(const Choices& choices, BlockIQ3_S& block) {
  block.scale = choices.scale;
  deal_bits<8>(choices.indices, 0, 1, block.indices);
  deal_bits<1>(choices.indices, 8, 1, block.high_indices);
  deal_bits<8>(choices.signs, 0, 1, block.signs);
  deal_bits<4>(choices.multiples, 0, 1, block.scales);
}

void pack_entries(const Choices& choices, BlockIQ1_S& block) {
  block.scale = choices.scale;
  deal_bits<8>(choices.indices, 0, 1, block.indices);
  for (int i = 0; i < 32; ++i)
    block.groups[i / 4] |=
        choices.indices[i] >> 8 << (i % 4 * 3) | choices.multiples[i / 4] << 12 | choices.signs[i] << 15;
}

void pack_entries(const Choices& choices, BlockIQ1_M& block) {
  deal_bits<8>(choices.indices, 0, 1, block.indices);
  for (int i = 0; i < 32; ++i)
    block.high_indices[i / 2] |= (choices.indices[i] >> 8 | choices.signs[i] << 3) << (i % 2 * 4);
  for (int i = 0; i < 16; ++i)
    block.scales[i / 4] |= choices.multiples[i] << (i % 4 * 3) | choices.scale >> (i / 4 * 4) << 12;
}

template <class Block, const auto& Book, int Width, const auto& Levels, SignRule Rule, size_t Groups,
          int ScaleBits>
constexpr BlockEncoder kCodebookEncoder =
    encode_each<Block, choose_entries<Book, Width, Levels, Rule, Groups, ScaleBits>, pack_entries>;

}  // namespace
}  // namespace search

BlockEncoder find_codebook_encoder(TensorType type) {
  using namespace search;
  using enum SignRule;
  switch (type) {
    case TensorType::kIQ1_S:
      return kCodebookEncoder<BlockIQ1_S, kIq1Codebook, 8, kIq1Levels, kShiftTogether, 8, 3>;
    case TensorType::kIQ1_M:
      return kCodebookEncoder<BlockIQ1_M, kIq1Codebook, 8, kIq1Levels, kShiftEach, 16, 3>;
    case TensorType::kIQ2_XXS:
      return kCodebookEncoder<BlockIQ2_XXS, kIq2XxsCodebook, 8, kIq2Levels, kEven, 8, 4>;
    case TensorType::kIQ2_XS:
      return kCodebookEncoder<BlockIQ2_XS, kIq2XsCodebook, 8, kIq2Levels, kEven, 16, 4>;
    case TensorType::kIQ2_S:
      return kCodebookEncoder<BlockIQ2_S, kIq2SCodebook, 8, kIq2Levels, kFree, 16, 4>;
    case TensorType::kIQ3_XXS:
      return kCodebookEncoder<BlockIQ3_XXS, kIq3XxsCodebook, 4, kIq3XxsLevels, kEven, 8, 4>;
    case TensorType::kIQ3_S:
      return kCodebookEncoder<BlockIQ3_S, kIq3SCodebook, 4, kIq3SLevels, kFree, 8, 4>;
    default:
      return nullptr;
  }
}

}  // namespace suri
