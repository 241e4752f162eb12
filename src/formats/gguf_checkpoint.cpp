#include "formats/gguf_checkpoint.h"

#include <filesystem>
#include <utility>

#include "base/error.h"
#include "formats/gguf_file.h"
#include "formats/gguf_layout.h"

namespace suri {
namespace {

// What a shard's keys say about it. A whole file has none of them, or a count of 0 or 1.
struct Split {
  int64_t number;  // from 1, as in the names
  int count;
  int tensors;  // in all shards

  explicit Split(const Metadata& metadata)
      : number(int64_t{metadata.get("split.no", 0)} + 1),
        count(metadata.get("split.count", 1)),
        tensors(metadata.get("split.tensors.count", -1)) {}
};

void add_gguf_file(Checkpoint& checkpoint, const std::string& path, GgufFile file) {
  if (checkpoint.files.empty()) {
    checkpoint.path = path;
    checkpoint.metadata = std::move(file.metadata);
  }
  checkpoint.add_file(path, std::move(file.tensors));
}

GgufFile read_sibling(const std::string& path, int64_t number, const Split& given) {
  if (std::error_code error; !std::filesystem::exists(path, error) && !error) {
    throw IoError("{}: shard {} of {} is missing; all shards must be in one folder", path, number,
                  given.count);
  }
  GgufFile file = read_gguf_file(path);
  const Split split(file.metadata);
  if (split.number != number || split.count != given.count) {
    throw FormatError("{}: its split keys make it shard {} of {}, not {} of {}", path, split.number,
                      split.count, number, given.count);
  }
  if (split.tensors != given.tensors) {
    throw FormatError("{}: belongs to a model of {} tensors, but shard {} to one of {}", path, split.tensors,
                      given.number, given.tensors);
  }
  return file;
}

}  // namespace

Checkpoint open_gguf(const std::string& path) {
  Checkpoint checkpoint;
  GgufFile given = read_gguf_file(path);
  const Split split(given.metadata);
  if (split.count == 0 || split.count == 1) {
    add_gguf_file(checkpoint, path, std::move(given));
    return checkpoint;
  }
  if (split.number < 1 || split.number > split.count) {
    throw FormatError("{}: its split keys make it shard {} of {}, which cannot be", path, split.number,
                      split.count);
  }
  const std::string suffix = shard_suffix(split.number, split.count);
  if (!path.ends_with(suffix)) {
    throw FormatError("{}: is shard {} of {}, so its name must end in {} for the others to be found", path,
                      split.number, split.count, suffix);
  }
  const std::string stem = path.substr(0, path.size() - suffix.size());
  for (int64_t number = 1; number <= split.count; ++number) {
    const std::string shard = stem + shard_suffix(number, split.count);
    add_gguf_file(checkpoint, shard,
                  number == split.number ? std::exchange(given, GgufFile{Metadata()})
                                         : read_sibling(shard, number, split));
  }
  if (split.tensors >= 0 && std::ssize(checkpoint.tensors()) != split.tensors) {
    throw FormatError("{}: the {} shards hold {} tensors, but 'split.tensors.count' is {}", checkpoint.path,
                      split.count, checkpoint.tensors().size(), split.tensors);
  }
  return checkpoint;
}

}  // namespace suri
