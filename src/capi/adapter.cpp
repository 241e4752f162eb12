#include "capi/adapter.h"

#include "base/range.h"

using namespace suri;
using namespace suri::capi;

namespace {

std::shared_ptr<const Adapter> load_as_asked(const Context& context, const std::string& path,
                                             const suri_adapter_options& options) {
  const bool has_layers = options.first_layer != 0 || options.last_layer != 0;
  if (options.kind == SURI_ADAPTER_LORA) {
    if (has_layers) throw ArgumentError("options: only a control vector has a range of layers");
    return load_lora(context, path);
  }
  if (options.kind != SURI_ADAPTER_CONTROL_VECTOR)
    throw UnsupportedError("options.kind: the kind {} is not known", options.kind);
  check_range("options.first_layer", options.first_layer, 0);
  if (options.last_layer != 0)
    check_range("options.last_layer", options.last_layer, std::max(options.first_layer, 1));
  return load_control_vector(context, path, {options.first_layer, options.last_layer});
}

}  // namespace

suri_adapter::suri_adapter(const Context& context, const std::shared_ptr<AdapterShelf>& shelf,
                           const char* path, const suri_adapter_options* options)
    : owner(shelf),
      value(load_as_asked(context, required_text(path, "path"), read_struct(options, "options"))),
      id(shelf->add(value)) {}

std::vector<AdapterUse> suri::capi::read_adapter_uses(const suri_adapter_use* uses, size_t count,
                                                      const AdapterShelf& shelf, const std::string& name) {
  std::vector<AdapterUse> read;
  for (const auto& [adapter, scale] : required_span(uses, count, name)) {
    const std::string field = fmt::format("{}[{}].adapter", name, read.size());
    if (required(adapter, field).owner.lock().get() != &shelf)
      throw ArgumentError("{}: it was loaded for another engine or context", field);
    read.push_back({adapter->value, scale});
  }
  return read;
}

int32_t suri_adapter_id(const suri_adapter* adapter) { return adapter ? adapter->id : -1; }
