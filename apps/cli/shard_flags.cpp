#include "cli/shard_flags.h"

#include <cctype>
#include <charconv>
#include <cmath>

#include "base/range.h"

namespace suri::cli {
namespace {

// In powers of ten, like the hub's limits on a file.
uint64_t parse_shard_size(const std::string& text) {
  double number = 0;
  const char* end = text.data() + text.size();
  const auto [unit, status] = std::from_chars(text.data(), end, number);
  const size_t power =
      end - unit == 1 ? std::string_view("KMGT").find(std::toupper(*unit & 0x7F)) : std::string_view::npos;
  if (status == std::errc{} && power != std::string_view::npos) {
    const double bytes = number * std::pow(1000, power + 1);
    if (bytes >= 1 && bytes < 1e18) return std::llround(bytes);
  }
  throw ArgumentError("--split-max-size: {} is not a size such as 500M or 2G", quote(text));
}

}  // namespace

void ShardFlags::add_flags(Flags& flags) {
  flags.add("--split-max-tensors", most_tensors_, "N", "the most tensors in a shard");
  flags.add("--split-max-size", most_size_, "SIZE", "the most bytes in a shard, as 500M or 2G");
  flags.add_switch("--no-tensor-first-split", keys_apart_, "put only the keys in the first shard");
}

ShardLimits ShardFlags::limits() const {
  if (most_tensors_) check_range("--split-max-tensors", *most_tensors_, 1);
  return {.most_tensors = most_tensors_.value_or(0),
          .most_bytes = most_size_ ? parse_shard_size(*most_size_) : 0,
          .keys_apart = keys_apart_};
}

}  // namespace suri::cli
