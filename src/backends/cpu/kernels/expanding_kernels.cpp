#include "backends/cpu/kernels/bit_expanders.h"
#include "backends/cpu/kernels/codebook_expanders.h"
#include "backends/cpu/kernels/kernels.h"
#include "backends/cpu/kernels/slab_product.h"

// Each slab of a panel is expanded once, and all the tokens then pass over it.
namespace suri::cpu::SURI_ISA {
namespace {

struct Source {
  void (*expand)(Lanes packed, int blocks, std::byte* slab, size_t row, Pacer& ahead);
  int block_values;
  int block_bytes;
};

template <class Format>
[[gnu::flatten]] void expand_rows(Lanes packed, int blocks, std::byte* __restrict slab, size_t row,
                                  Pacer& ahead) {
  Expansion out(slab, row, ahead);
  if constexpr (Format::kBlockValues == kSlabValues) return Format::expand(packed, out);
  for (int block = 0; Format::kBlockValues < kSlabValues && block < blocks;
       ++block, packed = packed.after(Format::kBlockBytes)) {
    Format::expand(packed, out);
    out.next_weights(Format::kBlockValues);
  }
}

// Calls `multiply(slab, input_offset, ahead)` for each slab, which makes `tile_prefetches` calls to the
// Pacer.
template <class Form, class Multiply>
SURI_INLINE void for_each_slab(const Source& source, const PanelProduct& product, RowSpan rows,
                               int tile_prefetches, const Multiply& multiply) {
  __builtin_memset(product.out, 0, sizeof(float) * kPanelRows * product.tokens);
  const int slab_bytes = kSlabValues / source.block_values * source.block_bytes * kPanelRows;
  const ptrdiff_t panel_bytes =
      ptrdiff_t{product.columns} / source.block_values * source.block_bytes * kPanelRows;
  const int prefetches =
      tile_prefetches + (rows.end - rows.begin) / kLanes * kSlabValues / 4 / Expansion::kStepsPerPrefetch;
  const int stride = (slab_bytes + prefetches - 1) / prefetches;
  const std::byte* packed = product.panel;
  size_t input_offset = 0;
  for (int left = product.columns; left > 0;
       left -= kSlabValues, packed += slab_bytes, input_offset += product.slab_stride) {
    const ptrdiff_t wanted = packed - product.panel + slab_bytes;
    Pacer ahead(wanted < panel_bytes ? product.panel + wanted : product.next_panel, stride);
    const int values = lesser(left, kSlabValues);
    for (int row = rows.begin; row < rows.end; row += kLanes)
      source.expand(Lanes{packed, packed}.down(row), values / source.block_values, product.workspace, row,
                    ahead);
    SlabWeights slab{product.workspace + size_t{kSlabValues} * kPanelRows, product.workspace, 0,
                     values / Form::kBlockValues};
    multiply(slab, input_offset, ahead);
  }
}

template <class Form>
[[gnu::noinline]] void multiply_expanded(const Source& source, const PanelProduct& product) {
  constexpr int kTileTokens = ByteDot<Form>::kTileTokens;
  const int tiles = (product.tokens + kTileTokens - 1) / kTileTokens * kPanelRows /
                    (integer_tile_vectors(product.tokens) * kLanes);
  for_each_slab<Form>(source, product, {0, kPanelRows}, tiles * kSlabValues / 4,
                      [&](SlabWeights& slab, size_t input_offset, Pacer& ahead) {
                        for_each_tile<kTileTokens>(product.tokens, [&](size_t first, auto tokens) {
                          constexpr int kTokens = decltype(tokens)::kValue;
                          constexpr int kVectors = integer_tile_vectors(kTokens);
                          for (slab.row = 0; slab.row < kPanelRows; slab.row += size_t{kVectors} * kLanes)
                            IntegerTile<Form, true, kVectors, kTokens, Pacer>::run(
                                slab, product.inputs + first, input_offset, product.out + first * kPanelRows,
                                ahead);
                        });
                      });
}

template <class Form>
[[gnu::noinline]] void multiply_expanded_half(const Source& source, const PanelProduct& product,
                                              int first_row) {
  constexpr int kVectors = kLanes == 16 ? 2 : 4;
  const RowSpan rows{first_row, first_row + kHalfPanelRows};
  const int tiles = product.tokens * kHalfPanelRows / (kVectors * kLanes);
  for_each_slab<Form>(source, product, rows, tiles * kSlabValues / 4,
                      [&](SlabWeights& slab, size_t input_offset, Pacer& ahead) {
                        for (size_t token = 0; token < static_cast<size_t>(product.tokens); ++token) {
                          for (slab.row = rows.begin; slab.row < static_cast<size_t>(rows.end);
                               slab.row += size_t{kVectors} * kLanes)
                            IntegerTile<Form, true, kVectors, 1, Pacer>::run(
                                slab, product.inputs + token, input_offset, product.out + token * kPanelRows,
                                ahead);
                        }
                      });
}

template <class Format>
MatrixKernel expanding() {
  using Form = typename Format::Target;
  static constexpr Source kSource{expand_rows<Format>, Format::kBlockValues, Format::kBlockBytes};
  return {Form::kBlockValues == 32 ? InputForm::kSlab32 : InputForm::kSlab256,
          [](const PanelProduct& product) {
            if constexpr (requires { typename Format::Unpacker; }) {
              if (product.tokens == 1) return multiply_slabs<typename Format::Unpacker, false, 1>(product);
            }
            multiply_expanded<Form>(kSource, product);
          },
          [](const PanelProduct& product, int first_row) {
            multiply_expanded_half<Form>(kSource, product, first_row);
          }};
}

}  // namespace

MatrixKernel expanding_kernel(TensorType type) {
  switch (type) {
    case TensorType::kQ4_1:
      return expanding<Unpacking<Q4_1>>();
    case TensorType::kQ5_0:
      return expanding<Unpacking<Q5_0>>();
    case TensorType::kQ5_1:
      return expanding<Unpacking<Q5_1>>();
    case TensorType::kMXFP4:
      return expanding<Unpacking<MXFP4>>();
    case TensorType::kQ1_0:
      return expanding<Q1_0>();
    case TensorType::kQ2_K:
      return expanding<Unpacking<Q2_K>>();
    case TensorType::kQ3_K:
      return expanding<Unpacking<Q3_K>>();
    case TensorType::kTQ1_0:
      return expanding<TQ1_0>();
    case TensorType::kTQ2_0:
      return expanding<Unpacking<TQ2_0>>();
    case TensorType::kIQ1_S:
      return expanding<IQ1_S>();
    case TensorType::kIQ1_M:
      return expanding<IQ1_M>();
    case TensorType::kIQ2_XXS:
      return expanding<IQ2_XXS>();
    case TensorType::kIQ2_XS:
      return expanding<IQ2_XS>();
    case TensorType::kIQ2_S:
      return expanding<IQ2_S>();
    case TensorType::kIQ3_XXS:
      return expanding<IQ3_XXS>();
    case TensorType::kIQ3_S:
      return expanding<IQ3_S>();
    default:
      return {InputForm::kFloats, nullptr};
  }
}

}  // namespace suri::cpu::SURI_ISA
