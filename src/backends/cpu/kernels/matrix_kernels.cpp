#include "backends/cpu/kernels/float_tile.h"
#include "backends/cpu/kernels/kernels.h"
#include "backends/cpu/kernels/slab_product.h"

namespace suri::cpu::SURI_ISA {
namespace {

template <class Format>
void multiply_integers(const PanelProduct& product) {
  if (product.tokens > 2 * ByteDot<Format>::kTileTokens) return multiply_slabs<Format, true>(product);
  multiply_slabs<Format, false>(product);
}

// Asks for the next slab's words of half a panel: two lines of every four.
template <class Format>
class HalfPrefetcher {
 public:
  HalfPrefetcher(const std::byte* slab, int first_row)
      : next_(slab + (Format::kLateScaleBytes > 0 ? 0 : Format::kBlockBytes % 4) * kPanelRows +
              4 * first_row) {}

  template <size_t Bytes, size_t Parts = 1>
  SURI_INLINE void keep_pace(size_t /*part*/ = 0) {}

  // For each 32 values.
  SURI_INLINE void step() {
    constexpr int kWords = (Format::kBlockBytes / 4 * 32 + Format::kBlockValues - 1) / Format::kBlockValues;
    SURI_UNROLL for (int line = 0; line < 2 * kWords; ++line)
        __builtin_prefetch(next_ + line / 2 * 4 * kPanelRows + line % 2 * 64);
    next_ += (Format::kBlockValues == 32 ? Format::kBlockBytes : 4 * kWords) * kPanelRows;
  }

 private:
  const std::byte* next_;
};

template <class Format>
void multiply_integer_half(const PanelProduct& product, int first_row) {
  constexpr int kVectors = kLanes == 16 ? 2 : 4;
  constexpr int kSlabBlocks = kSlabValues / Format::kBlockValues;
  constexpr int kSlabBytes = kSlabBlocks * Format::kBlockBytes * kPanelRows;
  __builtin_memset(product.out, 0, sizeof(float) * kPanelRows * product.tokens);
  SlabWeights slab{.packed = product.panel};
  size_t input_offset = 0;
  for (int blocks = product.columns / Format::kBlockValues; blocks > 0; blocks -= kSlabBlocks) {
    slab.blocks = lesser(blocks, kSlabBlocks);
    for (size_t token = 0; token < static_cast<size_t>(product.tokens); ++token) {
      for (int row = first_row; row < first_row + kHalfPanelRows; row += kVectors * kLanes) {
        slab.row = row;
        HalfPrefetcher<Format> ahead(blocks > kSlabBlocks ? slab.packed + kSlabBytes : slab.packed,
                                     first_row);
        IntegerTile<Format, false, kVectors, 1, decltype(ahead)>::run(
            slab, product.inputs + token, input_offset, product.out + token * kPanelRows, ahead);
      }
    }
    slab.packed += kSlabBytes;
    input_offset += product.slab_stride;
  }
}

template <class Element>
void multiply_float_half(const PanelProduct& product, int first_row) {
  const auto* inputs = reinterpret_cast<const float* const*>(product.inputs);
  const FloatProduct half{product.panel, kPanelRows, kPanelRows, 0, product.columns, false, kPanelRows};
  Prefetcher none;  // the processor follows a constant stride by itself
  for (size_t token = 0; token < static_cast<size_t>(product.tokens); ++token)
    float_tile<Element, kHalfPanelRows / kLanes, 1>(half, first_row, inputs + token,
                                                    product.out + token * kPanelRows, none);
}

template <class Element>
void multiply_float_panel(const PanelProduct& product) {
  constexpr int kSlabBytes = 8192;
  constexpr ptrdiff_t kTermBytes = Element::kBytes * kPanelRows;
  constexpr int kTerms = kSlabBytes / kTermBytes;
  const ptrdiff_t panel_bytes = kTermBytes * product.columns;
  const int steps = float_prefetch_steps(product.tokens, kPanelRows, kTerms);
  const auto* inputs = reinterpret_cast<const float* const*>(product.inputs);
  for (int term = 0; term < product.columns; term += kTerms) {
    const int end = lesser(term + kTerms, product.columns);

    const FloatProduct slab{product.panel, kPanelRows, kPanelRows, term, end, term > 0, kPanelRows};
    for_each_float_tile(product.tokens,
                        Trickle(slab_after(product, panel_bytes, kTermBytes * term, kSlabBytes)),
                        Prefetcher(product, panel_bytes, kTermBytes * term, kSlabBytes, steps),
                        [&](size_t first, auto tokens, auto& ahead) {
                          multiply_floats<Element, decltype(tokens)::kValue>(
                              slab, inputs + first, product.out + first * kPanelRows, ahead);
                        });
  }
}

template <class Format>
MatrixKernel integer_kernel() {
  return {Format::kBlockValues == 32 ? InputForm::kSlab32 : InputForm::kSlab256, multiply_integers<Format>,
          multiply_integer_half<Format>};
}

template <class Element>
MatrixKernel float_kernel() {
  return {InputForm::kFloats, multiply_float_panel<Element>, multiply_float_half<Element>};
}

MatrixKernel matrix_kernel(TensorType type) {
  switch (type) {
    case TensorType::kF32:
      return float_kernel<Singles>();
    case TensorType::kF16:
      return float_kernel<Halves>();
    case TensorType::kBF16:
      return float_kernel<Bfloats>();
    case TensorType::kQ8_0:
      return integer_kernel<Q8_0>();
    case TensorType::kQ4_0:
      return integer_kernel<Q4_0>();
    case TensorType::kQ4_K:
      return integer_kernel<Q4_K>();
    case TensorType::kQ5_K:
      return integer_kernel<Q5_K>();
    case TensorType::kQ6_K:
      return integer_kernel<Q6_K>();
    case TensorType::kIQ4_NL:
      return integer_kernel<IQ4_NL>();
    case TensorType::kIQ4_XS:
      return integer_kernel<IQ4_XS>();
    default:
      return expanding_kernel(type);
  }
}

}  // namespace

void add_matrix_kernels(KernelTable& table) { table.matrix = matrix_kernel; }

}  // namespace suri::cpu::SURI_ISA
