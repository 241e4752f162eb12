#include <algorithm>
#include <cmath>
#include <limits>

#include "base/error.h"
#include "base/utf8.h"
#include "cli/info_report.h"

namespace suri::cli {
namespace {

constexpr size_t kShownArrayValues = 6;
constexpr size_t kWidestNameColumn = 60;  // a longer name pushes only its own line

// A name or a path, escaped as `quote` does it, but whole and without the marks.
std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const std::string_view character = text.substr(0, decode_utf8(text).size);
    const std::string quoted = quote(character);
    result.append(quoted, 1, quoted.size() - 2);
    text.remove_prefix(character.size());
  }
  return result;
}

std::string shown(bool value) { return value ? "true" : "false"; }
std::string shown(int64_t value) { return std::to_string(value); }

// Most floats were stored in 32 bits, and read better as 1e-05 than as 9.999999747378752e-06.
std::string shown(double value) {
  const bool is_float =
      std::abs(value) <= std::numeric_limits<float>::max() && static_cast<float>(value) == value;
  return is_float ? fmt::format("{}", static_cast<float>(value)) : fmt::format("{}", value);
}

std::string shown(const std::string& value) {
  const std::string quoted = quote(value);
  const bool abridged = quoted.ends_with("...'") && !value.ends_with("...");
  return abridged ? fmt::format("{} ({} bytes)", quoted, value.size()) : quoted;
}

template <class T>
std::string shown(const std::vector<T>& values) {
  std::string text;
  for (size_t i = 0; i < std::min(values.size(), kShownArrayValues); ++i)
    text += (i > 0 ? ", " : "") + shown(values[i]);
  if (values.size() <= kShownArrayValues) return fmt::format("[{}]", text);
  return fmt::format("[{}, ...] ({} values)", text, values.size());
}

// "1235814432 (1.24 B)". Each of `units` is `step` times the one before, and the first is `step`.
std::string with_unit(uint64_t count, double step, std::initializer_list<std::string_view> units) {
  std::string rounded;
  auto scaled = static_cast<double>(count);
  for (const std::string_view unit : units) {
    if ((scaled /= step) >= 1) rounded = fmt::format(" ({:.2f} {})", scaled, unit);
  }
  return std::to_string(count) + rounded;
}

void print_overview(const Checkpoint& checkpoint, const ModelSummary& summary) {
  const auto line = [](std::string_view label, const auto& value) { fmt::print("{:17}{}\n", label, value); };
  line("format", summary.format);
  if (checkpoint.files.empty()) line("files", "(none with weights)");
  for (const std::string& file : checkpoint.files)
    line(&file == checkpoint.files.data() ? "files" : "", printable(file));
  line("architecture", summary.architecture ? printable(*summary.architecture) : "(not named)");
  line("parameters", with_unit(summary.totals.parameters, 1000, {"K", "M", "B", "T"}));
  line("tensor bytes", with_unit(summary.totals.bytes, 1024, {"KiB", "MiB", "GiB", "TiB"}));
  if (summary.totals.parameters > 0)
    line("bits per weight", fmt::format("{:.2f}", summary.totals.bits_per_weight()));
}

void print_types(const ModelSummary& summary) {
  fmt::print("\n{:14}{:>7}{:>16}{:>16}\n", "Types", "tensors", "parameters", "bytes");
  for (const auto& [type, totals] : summary.by_type) {
    const TypeInfo& info = type_info(type);
    fmt::print("  {:12}{:7}{:16}{:16}{}\n", info.name, totals.tensors, totals.parameters, totals.bytes,
               info.can_decode ? "" : "  (cannot be run)");
  }
}

using NamedLines = std::vector<std::pair<std::string_view, std::string>>;

void print_section(std::string_view title, const NamedLines& lines) {
  if (lines.empty()) return;
  size_t width = 0;
  for (const auto& [name, text] : lines) width = std::clamp(name.size(), width, kWidestNameColumn);
  fmt::print("\n{}\n", title);
  for (const auto& [name, text] : lines) fmt::print("  {:{}}  {}\n", printable(name), width, text);
}

NamedLines metadata_lines(const Metadata& metadata) {
  NamedLines lines;
  for (const auto& [key, value] : metadata.entries()) {
    lines.emplace_back(key, std::visit([](const auto& held) { return shown(held); }, value));
  }
  return lines;
}

}  // namespace

void print_info_text(const Checkpoint& checkpoint, const ModelSummary& summary) {
  print_overview(checkpoint, summary);
  if (!summary.by_type.empty()) print_types(summary);
  print_section("Metadata", metadata_lines(checkpoint.metadata));
  print_section("Generation defaults", metadata_lines(checkpoint.generation));
  NamedLines tensors;
  for (const Tensor& tensor : checkpoint.tensors()) {
    tensors.emplace_back(tensor.name,
                         fmt::format("{:7} {}", type_info(tensor.type).name, to_string(tensor.shape)));
  }
  print_section("Tensors (row length first)", tensors);
  if (!summary.faults) return;
  NamedLines faults;
  for (const TensorFault& fault : *summary.faults) faults.emplace_back(fault.tensor, fault.cause);
  print_section("Faults", faults);
  if (faults.empty()) fmt::print("\nNo faults in the tensors that can be run.\n");
}

}  // namespace suri::cli
