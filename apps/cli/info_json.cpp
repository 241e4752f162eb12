#include <cmath>

#include "base/error.h"
#include "base/utf8.h"
#include "cli/info_report.h"

// Written directly: a JSON tree of a large vocabulary would cost more than reading the file does.
namespace suri::cli {
namespace {

std::string json_text(bool value) { return value ? "true" : "false"; }
std::string json_text(int64_t value) { return std::to_string(value); }

std::string json_text(double value) {
  if (std::isnan(value)) return R"("NaN")";
  if (std::isinf(value)) return value > 0 ? R"("Infinity")" : R"("-Infinity")";
  const std::string text = fmt::format("{}", value);
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

// Bytes that are not UTF-8 become U+FFFD.
std::string json_text(std::string_view value) {
  std::string text = "\"";
  while (!value.empty()) {
    const Utf8Char next = decode_utf8(value);
    if (next.code < 0x20 || (next.code >= 0x7F && next.code < 0xA0)) {
      text += next.code == '\n' ? "\\n" : fmt::format("\\u{:04x}", static_cast<unsigned>(next.code));
    } else {
      if (next.code == '"' || next.code == '\\') text += '\\';
      append_utf8(text, next.code);
    }
    value.remove_prefix(next.size);
  }
  return text + '"';
}

template <class T>
std::string json_text(const std::vector<T>& values) {
  std::string text = "[";
  for (const T& value : values) {
    if (text.size() > 1) text += ", ";
    text += json_text(value);
  }
  return text + ']';
}

// A member of the outer object that has a line for each of `items`.
template <class Items, class Line>
void print_member(std::string_view name, std::string_view brackets, const Items& items, Line line_of) {
  fmt::print(",\n  \"{}\": {}", name, brackets[0]);
  std::string_view separator = "\n";
  for (const auto& item : items) {
    fmt::print("{}    {}", separator, line_of(item));
    separator = ",\n";
  }
  fmt::print("{}{}", items.empty() ? "" : "\n  ", brackets[1]);
}

void print_json_metadata(std::string_view name, const Metadata& metadata) {
  print_member(name, "{}", metadata.entries(), [](const auto& entry) {
    return json_text(entry.first) + ": " +
           std::visit([](const auto& held) { return json_text(held); }, entry.second);
  });
}

}  // namespace

void print_info_json(const Checkpoint& checkpoint, const ModelSummary& summary) {
  const auto member = [](std::string_view name, const auto& value) {
    fmt::print(",\n  \"{}\": {}", name, value);
  };
  fmt::print("{{\n  \"format\": {}", json_text(summary.format));
  member("path", json_text(checkpoint.path));
  member("files", json_text(checkpoint.files));
  member("architecture", summary.architecture ? json_text(*summary.architecture) : "null");
  member("parameters", summary.totals.parameters);
  member("bytes", summary.totals.bytes);
  member("bits_per_weight",
         summary.totals.parameters > 0 ? json_text(summary.totals.bits_per_weight()) : "null");
  print_member("types", "{}", summary.by_type, [](const auto& entry) {
    const TypeInfo& info = type_info(entry.first);
    return fmt::format(R"("{}": {{"tensors": {}, "parameters": {}, "bytes": {}, "runs": {}}})", info.name,
                       entry.second.tensors, entry.second.parameters, entry.second.bytes, info.can_decode);
  });
  print_json_metadata("metadata", checkpoint.metadata);
  print_json_metadata("generation", checkpoint.generation);
  print_member("tensors", "[]", checkpoint.tensors(), [](const Tensor& tensor) {
    return fmt::format(R"({{"name": {}, "type": "{}", "shape": {}, "bytes": {}}})", json_text(tensor.name),
                       type_info(tensor.type).name, json_text(tensor.shape), tensor.bytes());
  });
  if (summary.faults) {
    print_member("faults", "[]", *summary.faults, [](const TensorFault& fault) {
      return fmt::format(R"({{"tensor": {}, "cause": {}}})", json_text(fault.tensor), json_text(fault.cause));
    });
  }
  fmt::print("\n}}\n");
}

}  // namespace suri::cli
