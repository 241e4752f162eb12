#include "formats/gguf_writer.h"

#include <algorithm>
#include <deque>
#include <filesystem>

#include "base/atomic_file.h"
#include "base/error.h"
#include "base/thread_pool.h"
#include "base/types.h"

namespace suri {
namespace {

// A source may take a microsecond a value, so a batch may take a second.
constexpr int64_t kValuesOfATask = 1 << 15;
constexpr int64_t kTasksOfAThread = 32;

constexpr size_t kMostOpenShards = 64;  // well within the usual limit on descriptors

class ShardWriter {
 public:
  ShardWriter(const WriteOptions& options, uint64_t total)
      : options_(options), pool_(options.threads), total_(total) {}

  void write(const GgufShard& shard, AtomicFile& file) {
    const auto pad = [&](uint64_t bytes) {
      put(file, std::vector<std::byte>(round_up(bytes, shard.alignment) - bytes));
    };
    put(file, std::as_bytes(std::span(shard.header)));
    pad(shard.header.size());
    for (const Tensor& tensor : shard.tensors) {
      if (tensor.bytes() > 0) write_rows(tensor, file);
      pad(tensor.bytes());
    }
  }

  void report() const {
    if (options_.progress) options_.progress(done_, total_);
  }

 private:
  void write_rows(const Tensor& tensor, AtomicFile& file) {
    const size_t stride = tensor.row_bytes();
    const int64_t task_rows = std::max<int64_t>(kValuesOfATask / tensor.columns(), 1);
    const int64_t batch_rows = task_rows * kTasksOfAThread * pool_.size();
    for (int64_t first = 0; first < tensor.rows(); first += batch_rows) {
      const int64_t rows = std::min(batch_rows, tensor.rows() - first);
      batch_.resize(std::max(batch_.size(), rows * stride));
      const std::span<std::byte> batch = std::span(batch_).first(rows * stride);
      pool_.for_each(static_cast<int>(divide_up(rows, task_rows)), [&](int task, int /*thread*/) {
        const int64_t row = task * task_rows;
        tensor.source->read(first + row,
                            batch.subspan(row * stride, std::min(task_rows, rows - row) * stride));
      });
      put(file, batch);
    }
  }

  void put(AtomicFile& file, std::span<const std::byte> bytes) {
    if (bytes.empty()) return;
    file.write(bytes);
    done_ += bytes.size();
    report();
  }

  const WriteOptions& options_;
  ThreadPool pool_;
  std::vector<std::byte> batch_;
  uint64_t done_ = 0;
  uint64_t total_;
};

}  // namespace

void refuse_to_replace_inputs(const std::string& path, std::span<const std::string> inputs) {
  std::error_code unknown;
  if (!std::filesystem::exists(path, unknown)) return;
  for (const std::string& input : inputs) {
    if (std::filesystem::equivalent(path, input, unknown))
      throw ArgumentError("{}: the output would replace the input {}; give it another name", path, input);
  }
}

void write_gguf(const std::string& path, const GgufKeys& keys, std::span<const Tensor> tensors,
                const WriteOptions& options) {
  if (path.empty()) throw ArgumentError("the output's path is empty");
  const std::vector<GgufShard> shards = lay_out_gguf(path, keys, tensors, options.shards);
  uint64_t total = 0;
  for (const GgufShard& shard : shards) {
    refuse_to_replace_inputs(shard.path, options.inputs);
    total += shard.bytes;
  }

  ShardWriter writer(options, total);
  std::deque<AtomicFile> files;
  for (const GgufShard& shard : shards) {
    AtomicFile& file = files.emplace_back(shard.path);
    if (files.size() == 1) file.require_room(total);
    writer.write(shard, file);
    file.sync();
    if (files.size() > kMostOpenShards) file.close();
  }
  writer.report();  // a last chance to stop, since syncing may have taken long
  AtomicFile::commit_together(files);
}

}  // namespace suri
