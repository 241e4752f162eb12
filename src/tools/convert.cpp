#include "tools/convert.h"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <map>

#include "base/error.h"
#include "base/folder.h"
#include "base/log.h"
#include "chat/template_source.h"
#include "formats/tensor_views.h"
#include "models/export.h"
#include "models/quant_mix.h"
#include "models/registry.h"
#include "sampling/recommended_keys.h"
#include "text/tokenizer_export.h"
#include "text/vocabulary.h"
#include "tools/key_types.h"
#include "vision/projector.h"

namespace suri {
namespace {

// llama.cpp takes only the operands of matrix products in other types, and the rest is too small to matter.
bool is_written_as_f32(const Tensor& tensor) {
  constexpr std::string_view kParts[] = {"norm",        "conv1d", ".conv.",  "ffn_gate_inp", "position_embd",
                                         "token_types", "_coef.", "_rel_b.", "cls."};
  const auto is_in_name = [&](std::string_view part) { return tensor.name.find(part) != std::string::npos; };
  return tensor.rows() == 1 || !tensor.name.ends_with(".weight") || std::ranges::any_of(kParts, is_in_name);
}

Tensor in_output_type(const Tensor& tensor, std::optional<TensorType> type, const std::string& path) {
  if (is_written_as_f32(tensor)) return convert(tensor, TensorType::kF32);
  if (type != TensorType::kF16 || tensor.type == TensorType::kF16)
    return convert(tensor, type.value_or(tensor.type));
  const auto checked = [path, name = tensor.name](float value) {
    constexpr float kRoundsToInfinity = 65520;
    if (std::abs(value) >= kRoundsToInfinity)
      throw LimitError("{}: tensor {} holds {}, which is too large for F16; use BF16 or F32", path,
                       quote(name), value);
    return value;
  };
  return convert(map_values(tensor, checked), TensorType::kF16);
}

// Returns the texts of all of them.
std::string export_chat_templates(const std::string& folder, Metadata& keys) {
  std::string texts;
  std::vector<std::string> names;
  for (const auto& [name, source] : folder_chat_templates(folder)) {
    if (source.text.empty()) continue;
    keys.set(name == "default" ? "tokenizer.chat_template" : "tokenizer.chat_template." + name, source.text);
    if (name != "default") names.push_back(name);
    texts += source.text;
  }
  if (!names.empty()) keys.set("tokenizer.chat_templates", std::move(names));
  return texts;
}

ExportedModel export_no_weights(const Checkpoint& folder, const std::vector<std::string>& overrides) {
  ExportedModel model;
  Metadata& keys = model.checkpoint.metadata = Metadata(folder.path);
  keys.set("general.architecture", std::string(find_hugging_face_architecture(folder.metadata).name));
  for (const std::string& assignment : overrides) keys.apply_override(assignment);
  return model;
}

int embedding_rows(const Checkpoint& folder, const Checkpoint& gguf) {
  const Tensor* embedding = gguf.find("token_embd.weight");
  const int64_t rows =
      embedding != nullptr
          ? embedding->rows()
          : folder.metadata.get("text_config.vocab_size", folder.metadata.get<int64_t>("vocab_size", 0));
  if (rows < 0 || std::cmp_greater(rows, kMaxVocabularySize))
    throw LimitError("{}: vocab_size is {}, but must be at most {}", folder.metadata.source(), rows,
                     kMaxVocabularySize);
  return static_cast<int>(rows);
}

int64_t file_type_of(TensorType type) { return QuantMix(type_info(type).name, {}).file_type(); }

// llama.cpp takes the convolution, and the matrix that it transposes, only as F16 or F32.
Tensor in_projector_type(const Tensor& tensor, std::optional<TensorType> type, const std::string& path) {
  if (tensor.name.starts_with("v.patch_embd.") || tensor.name.starts_with("mm.input_projection."))
    return convert(tensor, TensorType::kF32);
  if (type == TensorType::kQ8_0) type = fitting_type(*type, tensor.columns());
  return in_output_type(tensor, type, path);
}

void require_folder(const Checkpoint& folder) {
  if (folder.format != CheckpointFormat::kHuggingFace)
    throw ArgumentError("{}: is a GGUF file already, not a Hugging Face folder", folder.path);
}

bool is_float_type(TensorType type) {
  return type == TensorType::kF32 || type == TensorType::kF16 || type == TensorType::kBF16;
}

void set_general_keys(const Checkpoint& folder, const ConvertOptions& options, const char* kind,
                      Metadata& keys) {
  keys.set("general.type", std::string(kind));
  keys.set("general.name", options.name.empty() ? folder_model_name(folder) : options.name);
  if (options.vocabulary_only) return;
  keys.set("general.file_type", file_type_of(options.type.value_or(prevailing_type(folder.tensors()))));
  keys.set("general.quantization_version", int64_t{2});
}

}  // namespace

GgufContent convert_folder(const Checkpoint& folder, const ConvertOptions& options) {
  require_folder(folder);
  if (options.type && !is_float_type(*options.type))
    throw ArgumentError("cannot convert to {}; use F32, F16 or BF16", type_info(*options.type).name);
  if (folder.tensors().empty() && !options.vocabulary_only)
    throw FormatError("{}: the folder has no weights, so only its vocabulary can be converted", folder.path);

  ExportedModel model =
      (options.vocabulary_only ? export_no_weights : export_folder)(folder, options.overrides);
  GgufContent content;
  for (const Tensor& tensor : model.checkpoint.tensors())
    content.tensors.push_back(in_output_type(tensor, options.type, folder.path));

  Metadata& keys = model.checkpoint.metadata;
  set_general_keys(folder, options, "model", keys);
  export_recommended_sampling(folder.generation, keys);
  const std::string templates = export_chat_templates(folder.path, keys);
  const std::vector<std::string> text_departures = export_tokenizer(
      folder, {embedding_rows(folder, model.checkpoint), templates, options.name.empty()}, keys);
  for (const std::string& assignment : options.overrides)
    keys.apply_override(assignment);  // have the last word
  content.keys = with_gguf_types(keys);

  for (const std::string& line : text_departures) log(LogLevel::kWarning, line);
  for (const std::string& line : model.departures)
    log(LogLevel::kWarning, line + "; only suri runs the file as the folder runs");
  return content;
}

GgufContent convert_projector(const Checkpoint& folder, const ConvertOptions& options) {
  require_folder(folder);
  if (options.type && !is_float_type(*options.type) && options.type != TensorType::kQ8_0) {
    throw ArgumentError("cannot convert a projector to {}; use F32, F16, BF16 or Q8_0",
                        type_info(*options.type).name);
  }
  if (options.vocabulary_only) throw ArgumentError("a projector has no vocabulary to convert");
  Checkpoint projector = export_projector(folder, options.overrides);
  GgufContent content;
  for (const Tensor& tensor : projector.tensors())
    content.tensors.push_back(in_projector_type(tensor, options.type, folder.path));
  set_general_keys(folder, options, "mmproj", projector.metadata);
  for (const std::string& assignment : options.overrides) projector.metadata.apply_override(assignment);
  content.keys = with_gguf_types(projector.metadata);
  return content;
}

std::string folder_model_name(const Checkpoint& folder) {
  std::error_code ignored;
  const std::filesystem::path path =
      (std::filesystem::absolute(folder.path, ignored) / "").lexically_normal().parent_path();
  const std::string repository = path.parent_path().parent_path().filename();
  if (path.parent_path().filename() == "snapshots" && repository.starts_with("models--"))
    return repository.substr(repository.rfind("--") + 2);
  return path.has_filename() ? path.filename() : "model";
}

std::vector<std::string> model_files(const Checkpoint& checkpoint) {
  std::vector<std::string> files = checkpoint.files;
  std::error_code unlisted;
  for (const auto& file : list_folder(checkpoint.path, unlisted)) {
    if (file.extension() == ".json" || file.extension() == ".jinja") files.push_back(file);
  }
  return files;
}

TensorType prevailing_type(const std::vector<Tensor>& tensors) {
  std::map<TensorType, int64_t> values;
  for (const Tensor& tensor : tensors) values[tensor.type] += tensor.elements();
  return std::ranges::max_element(values, {}, [](const auto& entry) { return entry.second; })->first;
}

}  // namespace suri
