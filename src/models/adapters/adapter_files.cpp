#include "models/adapters/adapter_files.h"

#include <charconv>
#include <filesystem>
#include <optional>

#include "base/error.h"
#include "base/folder.h"
#include "base/naming_errors.h"
#include "formats/gguf_checkpoint.h"
#include "models/adapters/lora_formats.h"

namespace suri {
namespace {

// Nothing if the path stands for a GGUF file.
std::optional<std::filesystem::path> peft_weights_of(const std::filesystem::path& path) {
  constexpr std::string_view kWeightsFile = "adapter_model.safetensors";
  std::error_code error;
  if (std::filesystem::is_directory(path, error)) return in_folder(path, kWeightsFile);
  if (path.filename() == kPeftConfigFile) return path.parent_path() / kWeightsFile;
  return path.extension() == ".safetensors" ? std::optional(path) : std::nullopt;
}

AdapterWeights read_lora_in_any_format(const Model& model, const std::filesystem::path& path,
                                       bool uses_other_parts) {
  const std::optional<std::filesystem::path> weights = peft_weights_of(path);
  if (!weights) return read_gguf_lora(LoraTarget(model), open_gguf(path));
  const std::filesystem::path folder = weights->parent_path();
  std::error_code error;
  if (!std::filesystem::exists(in_folder(folder, kPeftConfigFile), error) &&
      std::filesystem::exists(path, error))
    throw FormatError("not a PEFT adapter: there is no {}", kPeftConfigFile);
  if (!std::filesystem::exists(*weights, error) &&
      std::filesystem::exists(in_folder(folder, "adapter_model.bin"), error)) {
    throw UnsupportedError(
        "adapter_model.bin is in PyTorch's format, which is not supported; load it in PEFT and call "
        "save_pretrained");
  }
  return read_peft_lora(LoraTarget(model), in_folder(folder, kPeftConfigFile), *weights, uses_other_parts);
}

// The width of the stream, and how many layers pass it on.
std::pair<int, int> stream_shape(const Program& program) {
  int width = 0;
  int layers = 0;
  for (const auto& [id, pass] : program.passes) {
    for (const Node& node : pass.nodes) {
      const auto* embed = std::get_if<op::Embed>(&node.op);
      if (embed != nullptr && embed->index == op::Embed::Index::kToken) width = node.width;
      layers = std::max(layers, node.ends_layer + 1);
    }
  }
  return {width, layers};
}

int layer_of_direction(const Tensor& tensor) {
  constexpr std::string_view kStart = "direction.";
  const char* end = tensor.name.data() + tensor.name.size();
  int layer = 0;
  if (!tensor.name.starts_with(kStart) ||
      std::from_chars(&tensor.name[kStart.size()], end, layer).ptr != end || layer < 1)
    throw FormatError("tensor {} is not direction.N, with N from 1 on", quote(tensor.name));
  return layer;
}

AdapterWeights read_directions(const Model& model, const Checkpoint& file, LayerRange wanted) {
  if (file.metadata.contains("adapter.type")) throw FormatError("this is a LoRA, not a control vector");
  if (file.tensors().empty()) throw FormatError("not a control vector: it has no tensors");
  const auto [width, layers] = stream_shape(model.program);
  AdapterWeights weights;
  for (const Tensor& tensor : file.tensors()) {
    const int layer = layer_of_direction(tensor);
    if (tensor.columns() != width || tensor.rows() != 1) {
      throw FormatError("tensor {} is for another model: it has shape {}, but this model's width is {}",
                        quote(tensor.name), to_string(tensor.shape), width);
    }
    if (layer < wanted.first || (wanted.last > 0 && layer > wanted.last)) continue;
    if (layer >= layers) {
      throw FormatError("tensor {} is for another model: this one's last layer is {}, counted from 0",
                        quote(tensor.name), layers - 1);
    }
    if (!weights.directions.try_emplace(layer, adapter_values(tensor)).second)
      throw FormatError("tensor {} is a second direction for layer {}", quote(tensor.name), layer);
  }
  if (weights.directions.empty()) {
    throw ArgumentError("it has no direction for the layers from {} to {}", std::max(wanted.first, 1),
                        wanted.last > 0 ? std::to_string(wanted.last) : "the last");
  }
  return weights;
}

}  // namespace

AdapterWeights read_lora(const Model& model, const std::string& path, bool uses_other_parts) {
  return naming_errors(path, [&] { return read_lora_in_any_format(model, path, uses_other_parts); });
}

AdapterWeights read_control_vector(const Model& model, const std::string& path, LayerRange layers) {
  return naming_errors(path, [&] { return read_directions(model, open_gguf(path), layers); });
}

uint64_t adapter_file_bytes(const std::string& path) {
  std::error_code error;
  const uint64_t bytes = std::filesystem::file_size(peft_weights_of(path).value_or(path), error);
  if (error) throw IoError("{}: cannot read the adapter: {}", path, error.message());
  return bytes;
}

}  // namespace suri
