#include "tools/importance.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "base/error.h"
#include "base/mapped_file.h"
#include "base/naming_errors.h"
#include "formats/gguf_file.h"

namespace suri {
namespace {

constexpr std::string_view kSquaresSuffix = ".in_sum2";
constexpr std::string_view kCountsSuffix = ".counts";
constexpr float kOldChunkTokens = 512;  // the older format counts chunks, and does not give their size

InputTally checked_tally(const std::vector<float>& squares, const std::vector<float>& counts,
                         const std::string& path, const std::string& name) {
  const auto is_bad = [](float value) { return !(value >= 0 && std::isfinite(value)); };
  const auto is_bad_count = [&](float count) { return is_bad(count) || count > 1e18F; };
  if (squares.empty() || counts.empty() || squares.size() % counts.size() != 0)
    throw FormatError("{}: {} has {} sums for {} counts", path, quote(name), squares.size(), counts.size());
  if (std::ranges::any_of(squares, is_bad) || std::ranges::any_of(counts, is_bad_count))
    throw FormatError("{}: {} has a number that is negative or not finite", path, quote(name));
  return {{squares.begin(), squares.end()}, {counts.begin(), counts.end()}};
}

Importance read_gguf_importance(const std::string& path) {
  GgufFile file = read_gguf_file(path);
  Importance importance{.chunks = file.metadata.get("imatrix.chunk_count", 0),
                        .chunk_tokens = file.metadata.get("imatrix.chunk_size", 0)};
  if (const auto* datasets = file.metadata.find_array<std::string>("imatrix.datasets"))
    importance.datasets = *datasets;
  std::map<std::string, const Tensor*> tensors;
  for (const Tensor& tensor : file.tensors) tensors[tensor.name] = &tensor;
  for (const auto& [key, squares] : tensors) {
    if (!key.ends_with(kSquaresSuffix)) continue;
    const std::string name = key.substr(0, key.size() - kSquaresSuffix.size());
    const auto counts = tensors.find(name + std::string(kCountsSuffix));
    if (counts == tensors.end()) throw FormatError("{}: {} has sums, but no counts", path, quote(name));
    importance.tallies[name] = checked_tally(squares->to_floats(), counts->second->to_floats(), path, name);
  }
  if (importance.tallies.empty())
    throw FormatError("{}: not an importance file: no tensor's name ends in {}", path, kSquaresSuffix);
  return importance;
}

// A count of entries. Each is a name, a count of calls, and the mean squares times that count. The count of
// chunks and the text's name may follow. All counts and lengths have 32 bits.
Importance read_old_importance(const MappedFile& file) {
  std::span<const std::byte> rest = file.bytes();
  const auto take = [&](size_t size) {
    if (size > rest.size())
      throw FormatError("{}: not an importance file, or one that is cut short", file.path());
    return reinterpret_cast<const char*>(std::exchange(rest, rest.subspan(size)).data());
  };
  const auto count = [&] {
    uint32_t value = 0;
    std::memcpy(&value, take(sizeof value), sizeof value);
    return size_t{value};
  };
  const auto text = [&](size_t size) { return std::string(take(size), size); };
  Importance importance;
  for (size_t left = count(); left > 0; --left) {
    const std::string name = text(count());
    const auto calls = static_cast<float>(std::max<size_t>(count(), 1));
    const std::string bytes = text(count() * sizeof(float));
    std::vector<float> squares(bytes.size() / sizeof(float));
    std::ranges::copy(bytes, reinterpret_cast<char*>(squares.data()));
    for (float& square : squares) square *= kOldChunkTokens;
    importance.tallies[name] = checked_tally(squares, {calls * kOldChunkTokens}, file.path(), name);
  }
  if (importance.tallies.empty())
    throw FormatError("{}: not an importance file: it has no entries", file.path());
  if (!rest.empty()) importance.chunks = static_cast<int64_t>(count());
  if (!rest.empty()) importance.datasets = {text(count())};
  return importance;
}

}  // namespace

void Importance::add(const std::string& name, const InputTally& tally) {
  const auto [entry, is_new] = tallies.try_emplace(name, tally);
  if (is_new) return;
  InputTally& total = entry->second;
  if (total.squares.size() != tally.squares.size()) {
    throw FormatError(
        "the importance of {} has {} values in one place and {} in another; they are for different models",
        quote(name), total.squares.size(), tally.squares.size());
  }
  for (size_t i = 0; i < total.squares.size(); ++i) total.squares[i] += tally.squares[i];
  // The older format has one count for all the experts.
  total.counts.resize(std::max(total.counts.size(), tally.counts.size()), total.counts.front());
  for (size_t i = 0; i < total.counts.size(); ++i) total.counts[i] += tally.counts[i % tally.counts.size()];
  if (total.squares.size() % total.counts.size() != 0)
    throw FormatError("the importance of {} has differing counts of experts", quote(name));
}

void Importance::add(const Importance& other) {
  naming_errors(other.origin, [&] {
    for (const auto& [name, tally] : other.tallies) add(name, tally);
  });
  datasets.insert(datasets.end(), other.datasets.begin(), other.datasets.end());
  chunks += other.chunks;
  chunk_tokens = std::max(chunk_tokens, other.chunk_tokens);
}

std::vector<float> Importance::for_tensor(const Tensor& tensor) const {
  const auto entry = tallies.find(tensor.name);
  if (entry == tallies.end()) return {};
  const auto& [squares, counts] = entry->second;
  const size_t columns = tensor.columns();
  const size_t experts = tensor.rows() / tensor.shape[1];
  if (squares.size() != columns * experts) {
    throw FormatError("{} has {} values for tensor {}, which needs {}; it was made for another model", origin,
                      squares.size(), quote(tensor.name), columns * experts);
  }
  const auto count_at = [&, &seen = counts](size_t i) {
    return static_cast<double>(seen[i / (columns * experts / seen.size())]);
  };
  std::vector<double> totals(columns);
  for (size_t i = 0; i < squares.size(); ++i) totals[i % columns] += squares[i];
  const double total_count = std::max(std::accumulate(counts.begin(), counts.end(), 0.0), 1.0);
  // One row's worth of the mean steadies an expert that was seldom used.
  std::vector<float> means(squares.size());
  for (size_t i = 0; i < squares.size(); ++i)
    means[i] = static_cast<float>((squares[i] + totals[i % columns] / total_count) / (count_at(i) + 1));
  return means;
}

Importance read_importance(const std::string& path) {
  const MappedFile file(path);
  const bool is_gguf = file.bytes().size() >= 4 && std::memcmp(file.bytes().data(), "GGUF", 4) == 0;
  Importance importance = is_gguf ? read_gguf_importance(path) : read_old_importance(file);
  importance.origin = path;
  return importance;
}

GgufContent importance_content(const std::string& path, const Importance& importance) {
  GgufKeys keys;
  keys.set("general.type", std::string("imatrix"));
  keys.set("imatrix.datasets", importance.datasets);
  keys.set("imatrix.chunk_count", importance.chunks);
  keys.set("imatrix.chunk_size", importance.chunk_tokens);
  std::vector<Tensor> tensors;
  for (const auto& [name, tally] : importance.tallies) {
    const std::vector<float> squares(tally.squares.begin(), tally.squares.end());
    const std::vector<float> counts(tally.counts.begin(), tally.counts.end());
    checked_tally(squares, counts, path, name);
    tensors.push_back(tensor_from_floats(name + std::string(kSquaresSuffix),
                                         {std::ssize(squares) / std::ssize(counts), std::ssize(counts)},
                                         squares));
    tensors.push_back(tensor_from_floats(name + std::string(kCountsSuffix), {1, std::ssize(counts)}, counts));
  }
  return {std::move(keys), std::move(tensors)};
}

}  // namespace suri
