#include "tools/check_tensors.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/thread_pool.h"
#include "base/types.h"
#include "models/quant_mix.h"

namespace suri {
namespace {

constexpr int64_t kCheckedValues = 1 << 16;  // in a task
constexpr int64_t kCheckTasks = 1024;        // between two reports

struct Findings {
  int64_t bad_blocks = 0;
  int64_t first_bad_row = INT64_MAX;
  bool has_nonzero = false;
};

void check_rows(const Tensor& tensor, int64_t first, int64_t count, Findings& findings) {
  std::vector<float> values(count * tensor.columns());
  tensor.read_floats(first, values);
  const auto is_bad = [](float value) { return !std::isfinite(value); };
  findings.has_nonzero |= std::ranges::any_of(values, [](float value) { return value != 0; });
  const int block = type_info(tensor.type).block_size;
  for (auto at = values.begin(); (at = std::find_if(at, values.end(), is_bad)) != values.end();) {
    const int64_t index = at - values.begin();
    ++findings.bad_blocks;
    findings.first_bad_row = std::min(findings.first_bad_row, first + index / tensor.columns());
    at += block - index % block;
  }
}

}  // namespace

std::vector<TensorFault> find_faults(std::span<const Tensor> tensors, int threads,
                                     const std::function<void(uint64_t done, uint64_t total)>& progress) {
  ThreadPool pool(threads);
  std::vector<TensorFault> faults;
  uint64_t total = 0;
  uint64_t done = 0;
  for (const Tensor& tensor : tensors) total += tensor.bytes();
  for (const Tensor& tensor : tensors) {
    const TypeInfo& info = type_info(tensor.type);
    std::vector<Findings> found(threads);
    const int64_t step = divide_up(kCheckedValues, std::max<int64_t>(tensor.columns(), 1));
    for (int64_t first = 0; info.can_decode && tensor.elements() > 0 && first < tensor.rows();
         first += step * kCheckTasks) {
      const int64_t end = std::min(first + step * kCheckTasks, tensor.rows());
      pool.for_each(static_cast<int>(divide_up(end - first, step)), [&](int task, int thread) {
        check_rows(tensor, first + task * step, std::min(step, end - first - task * step), found[thread]);
      });
      progress(done + end * tensor.row_bytes(), total);
    }
    done += tensor.bytes();
    Findings all;
    for (const Findings& own : found)
      all = {all.bad_blocks + own.bad_blocks, std::min(all.first_bad_row, own.first_bad_row),
             all.has_nonzero || own.has_nonzero};
    if (all.bad_blocks > 0) {
      faults.push_back(
          {tensor.name, fmt::format("{} NaN or infinite: {}, the first in row {}",
                                    info.block_size > 1 ? "blocks whose scale is" : "values that are",
                                    all.bad_blocks, all.first_bad_row)});
    } else if (!all.has_nonzero && info.can_decode && QuantMix::is_quantizable(tensor)) {
      faults.push_back({tensor.name, "every value is zero"});
    }
  }
  return faults;
}

}  // namespace suri
