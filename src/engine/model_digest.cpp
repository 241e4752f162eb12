#include "engine/model_digest.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>

#include "base/thread_pool.h"

namespace suri {
namespace {

// State files hold the digest, so this size and the order of the pieces must never change.
constexpr size_t kPieceBytes = 1 << 20;

struct WeightPiece {
  const Tensor* tensor;
  int64_t first_row;
  size_t bytes;
};

Digest digest_of(const void* data, size_t bytes) {
  const XXH128_hash_t hash = XXH3_128bits(data, bytes);
  return {hash.low64, hash.high64};
}

}  // namespace

Digest model_digest(const Model& model, int threads) {
  std::vector<WeightPiece> pieces;
  std::vector<Tensor> tensors = model.stored_tensors;
  std::ranges::sort(tensors, {}, &Tensor::name);
  std::string text = model.settings;
  for (const Tensor& tensor : tensors) {
    text += tensor.name + " " + std::string(type_info(tensor.type).name);
    for (const int64_t size : tensor.shape) text += " " + std::to_string(size);
    text += "\n";
    if (tensor.bytes() == 0) continue;
    const auto rows = static_cast<int64_t>(std::max<size_t>(kPieceBytes / tensor.row_bytes(), 1));
    for (int64_t row = 0; row < tensor.rows(); row += rows) {
      pieces.push_back({&tensor, row, std::min(rows, tensor.rows() - row) * tensor.row_bytes()});
    }
  }
  std::vector<Digest> digests(pieces.size());
  std::vector<std::vector<std::byte>> buffers(threads);
  ThreadPool(threads).for_each(static_cast<int>(pieces.size()), [&](int index, int thread) {
    std::vector<std::byte>& buffer = buffers[thread];
    buffer.resize(pieces[index].bytes);
    pieces[index].tensor->source->read(pieces[index].first_row, buffer);
    digests[index] = digest_of(buffer.data(), buffer.size());
  });
  digests.push_back(digest_of(text.data(), text.size()));
  return digest_of(digests.data(), digests.size() * sizeof(Digest));
}

}  // namespace suri
