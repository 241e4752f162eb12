#include "backends/vulkan/constants.h"

#include "base/thread_pool.h"

namespace suri::vulkan {
namespace {

// A matrix is cut into pieces, so that none is larger than a device can allocate.
constexpr size_t kMostPieceBytes = size_t{128} << 20;

constexpr size_t kUploadTaskBytes = size_t{1} << 20;
constexpr size_t kUploadBatchBytes = size_t{64} << 20;

}  // namespace

Place Constants::take(size_t bytes) {
  const size_t before = arena_.taken();
  const Place place = arena_.take(bytes);
  bytes_ += arena_.taken() - before;
  return place;
}

uvec2 Constants::add(size_t bytes, std::function<void(std::byte*)> fill) {
  uploads_.push_back({take(bytes), bytes, std::move(fill)});
  return uploads_.back().place.for_shader();
}

uvec2 Constants::vector(WeightId id) {
  if (id == kAbsent) return {};
  if (const auto known = vectors_.find(id); known != vectors_.end()) return known->second;
  const Tensor& tensor = program_.weights[id];
  const auto count = static_cast<size_t>(tensor.elements());
  return vectors_[id] = add(sizeof(float) * count, [&tensor, count](std::byte* to) {
           tensor.read_floats(0, {reinterpret_cast<float*>(to), count});
         });
}

uvec2 Constants::add_piece(const Tensor& tensor, const BlockLayout& layout, int64_t first_row, int64_t rows) {
  const size_t panel_bytes = layout.panel_bytes(tensor.columns());
  const Place place = take(divide_up(rows, kPanelRows) * panel_bytes);
  if (place.buffer == VK_NULL_HANDLE) return {};  // only a plan, which is made many times
  const auto task_rows = static_cast<int64_t>(kPanelRows * divide_up(kUploadTaskBytes, panel_bytes));
  for (int64_t done = 0; done < rows; done += task_rows) {
    const int64_t count = std::min(rows - done, task_rows);
    const auto fill = [&tensor, layout, panel_bytes, first = first_row + done, count](std::byte* to) {
      std::vector<std::byte> stored(count * tensor.row_bytes());
      tensor.source->read(first, stored);
      for (std::span<const std::byte> rest = stored; !rest.empty(); to += panel_bytes) {
        const size_t bytes = std::min(rest.size(), kPanelRows * tensor.row_bytes());
        pack_panel(layout, tensor.columns(), rest.first(bytes), to);
        rest = rest.subspan(bytes);
      }
    };
    uploads_.push_back(
        {place + done / kPanelRows * panel_bytes, divide_up(count, kPanelRows) * panel_bytes, fill});
  }
  return place.for_shader();
}

const Matrix& Constants::matrix(WeightId id) {
  if (const auto known = matrices_.find(id); known != matrices_.end()) return known->second;
  const Tensor& tensor = program_.weights[id];
  const int64_t rows = tensor.shape.size() > 1 ? tensor.shape[1] : 1;
  Matrix matrix{.layout = BlockLayout(tensor.type),
                .piece_shift = 6,
                .rows = static_cast<uint>(rows),
                .columns = static_cast<uint>(tensor.columns()),
                .parts = static_cast<uint>(tensor.rows() / rows)};
  while ((size_t{2} << matrix.piece_shift) / kPanelRows * matrix.layout.panel_bytes(tensor.columns()) <=
         kMostPieceBytes)
    ++matrix.piece_shift;
  std::vector<uvec2> pieces;
  const int64_t piece_rows = int64_t{1} << matrix.piece_shift;
  for (int64_t part = 0; part < matrix.parts; ++part) {
    for (int64_t row = 0; row < rows; row += piece_rows)
      pieces.push_back(add_piece(tensor, matrix.layout, part * rows + row, std::min(rows - row, piece_rows)));
  }
  matrix.pieces = add(std::move(pieces));
  if (!codebooks_.contains(tensor.type)) codebooks_[tensor.type] = add(codebook_words(tensor.type));
  matrix.codebook = codebooks_[tensor.type];
  return matrices_.emplace(id, matrix).first->second;
}

void Constants::upload(CommandQueue& queue, int threads, const std::function<void(float)>& progress) {
  ThreadPool pool(threads);
  size_t done = 0;
  for (std::span<const Upload> rest = uploads_; !rest.empty();) {
    std::vector<size_t> offsets;
    size_t bytes = 0;
    while (offsets.size() < rest.size() && bytes < kUploadBatchBytes) {
      offsets.push_back(bytes);
      bytes += round_up(rest[offsets.size() - 1].bytes, 64);
    }
    const Buffer& staging = queue.staging(bytes);
    pool.for_each(static_cast<int>(offsets.size()),
                  [&](int task, int /*thread*/) { rest[task].fill(staging.data() + offsets[task]); });
    const Commands commands = queue.pending();
    for (size_t task = 0; task < offsets.size(); ++task)
      commands.copy(staging.place() + offsets[task], rest[task].place, rest[task].bytes);
    queue.run();
    rest = rest.subspan(offsets.size());
    done += bytes;
    if (progress) progress(rest.empty() ? 1 : static_cast<float>(done) / static_cast<float>(bytes_));
  }
  uploads_ = std::vector<Upload>();
  queue.drop_staging();
}

}  // namespace suri::vulkan
