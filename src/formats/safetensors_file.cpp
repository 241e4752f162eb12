#include "formats/safetensors_file.h"

#include <algorithm>
#include <cstring>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/json.h"
#include "formats/file_limits.h"
#include "formats/file_tensors.h"
#include "formats/wrong_file.h"

namespace suri {
namespace {

// The file starts with the length of a JSON object that describes the tensors.
std::string_view safetensors_header(const MappedFile& file) {
  const std::string_view bytes = text_of(file);
  uint64_t size = 0;
  if (bytes.size() < sizeof size) throw_wrong_file(file, "safetensors");
  std::memcpy(&size, bytes.data(), sizeof size);
  const std::string_view rest = bytes.substr(sizeof size);
  // Read as a length, the first bytes of any text are past 2^56.
  if (size == 0 || size >> 56 != 0) throw_wrong_file(file, "safetensors");
  if (size > kMaxSafetensorsHeaderBytes) {
    if (!rest.starts_with('{')) throw_wrong_file(file, "safetensors");
    throw LimitError("{}: the header claims {} bytes, over the limit of {}", file.path(), size,
                     kMaxSafetensorsHeaderBytes);
  }
  if (size > rest.size()) throw_truncated(file, "its header alone needs", sizeof size + size);
  return rest.substr(0, size);
}

TensorEntry parse_entry(const std::string& path, const std::string& name, const Json& fields) {
  const auto fault = [&](std::string_view cause) {
    return FormatError("{}: tensor {}: {}", path, quote(name), cause);
  };
  const auto numbers = [&](const char* key) {
    const auto list = fields.find(key);
    const auto is_size = [](const Json& item) { return item.is_number_unsigned(); };
    if (list == fields.end() || !list->is_array() || !std::all_of(list->begin(), list->end(), is_size)) {
      throw fault(fmt::format("'{}' must be a list of whole numbers that are not negative", key));
    }
    return list->get<std::vector<uint64_t>>();
  };

  const auto dtype = fields.find("dtype");
  if (dtype == fields.end() || !dtype->is_string()) throw fault("'dtype' must be a string");
  const auto& type_name = dtype->get_ref<const std::string&>();
  const std::optional<TensorType> type = find_type(type_name);
  if (!type) throw UnsupportedError("{}: tensor {}: unknown dtype {}", path, quote(name), quote(type_name));

  std::vector<uint64_t> sizes = numbers("shape");
  if (sizes.size() > kMaxTensorAxes) {
    throw LimitError("{}: tensor {}: it claims {} axes, over the limit of {}", path, quote(name),
                     sizes.size(), kMaxTensorAxes);
  }
  std::ranges::reverse(sizes);
  Tensor tensor = declare_tensor(path, name, *type, sizes);

  const std::vector<uint64_t> offsets = numbers("data_offsets");
  if (offsets.size() != 2 || offsets[0] > offsets[1])
    throw fault("'data_offsets' must be a start and an end");
  if (offsets[1] - offsets[0] != tensor.bytes()) {
    throw fault(fmt::format("{} values of type {} need {} bytes, but 'data_offsets' spans {}",
                            tensor.elements(), type_name, tensor.bytes(), offsets[1] - offsets[0]));
  }
  return {std::move(tensor), offsets[0]};
}

// The format allows no gaps. One also shows where a name that appears twice has hidden a tensor.
void require_no_gaps(const std::string& path, const std::vector<TensorEntry>& entries) {
  uint64_t end = 0;
  for (const TensorEntry& entry : entries) {
    if (entry.offset > end) {
      throw FormatError(
          "{}: tensor {} is at offset {}, but the data before it ends at {}; an offset is wrong or a name "
          "appears twice",
          path, quote(entry.tensor.name), entry.offset, end);
    }
    end = std::max(end, entry.offset + entry.tensor.bytes());
  }
}

}  // namespace

std::vector<Tensor> read_safetensors_file(const std::string& path) {
  const auto file = std::make_shared<const MappedFile>(path);
  const std::string_view text = safetensors_header(*file);
  const Json header = parse_json(text, path);
  if (!header.is_object()) throw FormatError("{}: the header must be a JSON object", path);
  const uint64_t data_start = sizeof(uint64_t) + text.size();
  file->release(file->bytes().first(data_start));

  std::vector<TensorEntry> entries;
  for (const auto& [name, fields] : header.get_ref<const Json::object_t&>()) {
    if (name != "__metadata__") entries.push_back(parse_entry(path, name, fields));
  }
  std::ranges::stable_sort(entries, {}, &TensorEntry::offset);
  require_no_gaps(path, entries);
  return bind_tensors(file, data_start, std::move(entries));
}

}  // namespace suri
