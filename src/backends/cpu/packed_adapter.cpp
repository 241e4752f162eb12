#include "backends/cpu/packed_adapter.h"

#include <algorithm>
#include <cmath>

#include "quant/half.h"

namespace suri::cpu {
namespace {

// Scales each of the vectors by a power of two into the upper range of halves, and its gain the other way.
void fit_to_halves(std::vector<float>& vectors, std::vector<float>& gains) {
  const size_t size = vectors.size() / gains.size();
  for (size_t k = 0; k < gains.size(); ++k) {
    const auto values = std::span(vectors).subspan(k * size, size);
    float top = 0;
    for (const float value : values) top = std::max(top, std::abs(value));
    const float factor = std::ldexp(1.0F, 10 - std::clamp(std::ilogb(top), -24, 40));
    for (float& value : values) value *= factor;
    gains[k] /= factor;
  }
}

// Halves take half the time to read. They serve where they lose nothing, or far less than the matrix has.
bool suits_halves(const LowRankChange& change, const Tensor& matrix) {
  // What lies below the normal halves is over 2^24 times smaller than the largest of its vector.
  const auto is_exact = [](float value) {
    return std::abs(value) < 0x1p-14F || half_to_float(float_to_half(value)) == value;
  };
  return type_info(matrix.type).block_size > 1 ||
         (std::ranges::all_of(change.down, is_exact) && std::ranges::all_of(change.up, is_exact));
}

// Puts each run of `run` values of vector k at `place(k, index of the run)`, counted in values.
template <class Place>
void pack_runs(const PackedChange& packed, const KernelTable& kernels, const std::vector<float>& vectors,
               size_t run, std::byte* target, const Place& place) {
  const size_t size = vectors.size() / packed.rank;
  for (size_t k = 0; k < static_cast<size_t>(packed.rank); ++k) {
    for (size_t first = 0; first < size; first += run) {
      const float* values = &vectors[k * size + first];
      const auto count = static_cast<int>(std::min(run, size - first));
      std::byte* start = target + place(k, first / run) * packed.value_bytes;
      if (packed.value_bytes == sizeof(float)) {
        std::copy_n(values, count, reinterpret_cast<float*>(start));
      } else {
        kernels.to_halves(values, reinterpret_cast<uint16_t*>(start), count);
      }
    }
  }
}

}  // namespace

PackedAdapter::PackedAdapter(AdapterWeights weights, const Program& program, const KernelTable& kernels,
                             int slots)
    : products_(program.weights.size()),
      tables_(std::move(weights.tables)),
      directions_(std::move(weights.directions)) {
  const auto bytes_of = [&](const LowRankChange& change) {
    const PackedChange& packed = products_[change.weight][change.part];
    return packed.groups() * packed.group_bytes() +
           divide_up(program.weights[change.weight].shape[1], kPanelRows) * packed.panel_bytes();
  };
  size_t bytes = 0;
  for (LowRankChange& change : weights.products) {
    const Tensor& matrix = program.weights[change.weight];
    fit_to_halves(change.down, change.gains);
    fit_to_halves(change.up, change.gains);
    const bool halves = suits_halves(change, matrix);
    products_[change.weight].resize(matrix.rows() / matrix.shape[1]);
    PackedChange& packed = products_[change.weight][change.part];
    packed = {halves ? kernels.low_rank_halves : kernels.low_rank_singles, change.rank(),
              static_cast<int>(matrix.columns()), halves ? sizeof(uint16_t) : sizeof(float), change.gains};
    packed.gains.resize(round_up(packed.rank, kLowRankGroup));
    slot_floats_ = std::max(slot_floats_, std::ssize(packed.gains));
    bytes += bytes_of(change);
  }
  memory_ = MemoryRegion(bytes, "an adapter");
  scratch_ = MemoryRegion(sizeof(float) * slot_floats_ * slots, "an adapter's scratch");

  std::byte* next = memory_.data();
  for (LowRankChange& change : weights.products) {
    PackedChange& packed = products_[change.weight][change.part];
    packed.down = next;
    packed.up = next + packed.groups() * packed.group_bytes();
    next += bytes_of(change);
    const size_t runs = divide_up(packed.columns, kLowRankRun);
    pack_runs(packed, kernels, change.down, kLowRankRun, packed.down, [&](size_t k, size_t run) {
      return ((k / kLowRankGroup * runs + run) * kLowRankGroup + k % kLowRankGroup) * kLowRankRun;
    });
    pack_runs(packed, kernels, change.up, kPanelRows, packed.up,
              [&](size_t k, size_t panel) { return (panel * packed.rank + k) * kPanelRows; });
    change = {};
  }
}

const LowRankChange* PackedAdapter::table(WeightId id) const {
  const auto found = std::ranges::find(tables_, id, &LowRankChange::weight);
  return found == tables_.end() ? nullptr : &*found;
}

const std::vector<float>* PackedAdapter::direction(int layer) const {
  const auto found = directions_.find(layer);
  return found == directions_.end() ? nullptr : &found->second;
}

}  // namespace suri::cpu
