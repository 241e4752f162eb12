#include "models/import/importer.h"

#include <algorithm>

#include "base/error.h"
#include "formats/tensor_views.h"
#include "graph/op_width.h"

namespace suri {
namespace {

std::string filled(std::string_view pattern, char mark, std::string_view index) {
  std::string name(pattern);
  if (const size_t place = name.find(mark); place != std::string::npos) name.replace(place, 1, index);
  return name;
}

// The layer indices that # takes among the tensors' names; one empty index for a pattern without #.
std::vector<std::string> layer_indices(const std::map<std::string, Tensor>& tensors,
                                       std::string_view pattern) {
  const size_t mark = pattern.find('#');
  if (mark == std::string::npos) return {""};
  const std::string start(pattern.substr(0, mark));
  std::vector<std::string> indices;
  for (auto entry = tensors.lower_bound(start); entry != tensors.end() && entry->first.starts_with(start);
       ++entry) {
    const std::string index = entry->first.substr(mark, entry->first.find('.', mark) - mark);
    if (indices.empty() || indices.back() != index) indices.push_back(index);
  }
  return indices;
}

std::string describe_setting(const MetaValue& value) {
  const auto describe = []<class T>(const T& held) -> std::string {
    if constexpr (std::is_arithmetic_v<T>) return fmt::format(" = {}", held);
    if constexpr (std::is_same_v<T, std::string>) return " = " + quote(held);
    return {};
  };
  return std::visit(describe, value);
}

}  // namespace

Importer::Importer(const Checkpoint& folder, std::string_view architecture, Extent extent)
    : folder_(folder),
      architecture_(architecture),
      extent_(extent),
      config_(folder.metadata),
      metadata_(config_.source()) {
  if (config().contains("quantization_config.quant_method")) refuse("quantization_config.quant_method");
  metadata_.set("general.architecture", architecture_);
  for (const Tensor& tensor : folder.tensors()) left_.emplace(tensor.name, tensor);
  strip_prefix("model.");
  strip_prefix("transformer.");
}

void Importer::assume(std::initializer_list<std::pair<std::string_view, MetaValue>> defaults) {
  for (const auto& [key, value] : defaults) {
    if (!config_.contains(key)) config_.set(std::string(key), value);
  }
}

void Importer::assume_unless_null(const std::string& config_key, const MetaValue& value) {
  if (!folder_.metadata.is_null(config_key) && !folder_.metadata.is_null("text_config." + config_key))
    assume({{config_key, value}});
}

void Importer::unwrap_language_model() {
  constexpr std::string_view kText = "text_config.";
  Metadata text(config_.source());
  for (const auto& [key, value] : config_.entries()) {
    if (key.starts_with(kText)) text.set(key.substr(kText.size()), value);
  }
  if (!text.entries().empty()) {
    const bool is_tied = text.get("tie_word_embeddings", false);  // either level may say so
    for (const char* key : {"architectures", "tie_word_embeddings"}) {
      if (const MetaValue* value = config_.find_value(key)) text.set(key, *value);
    }
    if (is_tied) text.set("tie_word_embeddings", true);
    config_ = std::move(text);
  }
  is_unwrapped_ = true;
  strip_prefix("language_model.");
  strip_prefix("text_model.");
  strip_prefix("model.");
  for (const char* tower : {"visual.", "vision_tower.", "vision_model.", "audio_tower.", "connector.",
                            "multi_modal_projector.", "embed_vision.", "vision_embedder.", "embed_audio."})
    drop(tower);
}

void Importer::also_known_as(std::string_view config_key, std::string_view other_key) {
  if (const MetaValue* value = config_.find_value(other_key)) assume({{config_key, *value}});
}

void Importer::strip_prefix(std::string_view prefix, const std::string& other) {
  Tensors stripped;
  for (auto& [name, tensor] : left_) {
    const std::string rest = name.starts_with(prefix) ? other + name.substr(prefix.size()) : name;
    if (!stripped.emplace(rest, std::move(tensor)).second)
      throw FormatError("tensor {} is there twice", quote(rest));
  }
  left_ = std::move(stripped);
}

bool Importer::has_any(std::string_view name) const {
  if (extent_ == Extent::kPart) return true;
  return std::ranges::any_of(layer_indices(left_, name),
                             [&](const std::string& index) { return has(filled(name, '#', index)); });
}

int64_t Importer::count(std::string_view config_key, std::optional<int64_t> fallback) const {
  if (extent_ == Extent::kPart && !fallback) fallback = 1;
  const auto value =
      fallback ? config().get<int64_t>(config_key, *fallback) : config().get<int64_t>(config_key);
  if (value < 1 || value > kMaxWidth) {
    throw FormatError("{}: {} is {}, but must be between 1 and {}", config().source(), config_key, value,
                      kMaxWidth);
  }
  return value;
}

void Importer::set(std::string_view key, MetaValue value) {
  metadata_.set(fmt::format("{}.{}", architecture_, key), std::move(value));
}

void Importer::copy(std::string_view key, std::string_view config_key) {
  if (const MetaValue* value = config().find_value(config_key)) set(key, *value);
}

void Importer::copy(std::string_view key, std::string_view config_key, MetaValue fallback) {
  set(key, std::move(fallback));
  copy(key, config_key);
}

void Importer::require(std::string_view config_key, const MetaValue& value) const {
  const MetaValue* found = config().find_value(config_key);
  if (found != nullptr && *found != value) refuse(config_key);
}

void Importer::refuse(std::string_view config_key) const {
  const MetaValue* value = config().find_value(config_key);
  throw UnsupportedError("{}: {}{} is not supported", config().source(), config_key,
                         value == nullptr ? "" : describe_setting(*value));
}

void Importer::move(const std::string& from, const std::string& to) {
  if (auto entry = left_.extract(from)) moved_[to] = std::move(entry.mapped());
}

void Importer::rename(std::string_view from, std::string_view to) {
  for (const std::string& index : layer_indices(left_, from)) {
    const std::string source = filled(from, '#', index);
    const std::string target = filled(to, '#', index);
    for (const char* suffix : {"", ".weight", ".bias"}) move(source + suffix, target + suffix);
    move(source + ".gamma", target + ".weight");
    move(source + ".beta", target + ".bias");
  }
}

void Importer::halve(std::string_view from, std::string_view upper, std::string_view lower) {
  for (const std::string& index : layer_indices(left_, from)) {
    const auto entry = left_.extract(filled(from, '#', index) + ".weight");
    if (!entry) continue;
    const Tensor& both = entry.mapped();
    const int64_t half = both.rows() / 2;
    moved_[filled(upper, '#', index) + ".weight"] = slice_rows(both, 0, half);
    moved_[filled(lower, '#', index) + ".weight"] = slice_rows(both, half, both.rows() - half);
  }
}

void Importer::unzip(std::string_view from, std::string_view even, std::string_view odd,
                     const Change& change) {
  for (const std::string& index : layer_indices(left_, from)) {
    const auto entry = left_.extract(filled(from, '#', index));
    if (!entry) continue;
    const Tensor both = change(entry.mapped());
    Shape shape = both.shape;
    if (shape.size() != 3) throw FormatError("tensor {} has shape {}", quote(both.name), to_string(shape));
    shape[1] /= 2;
    for (const int64_t parity : {0, 1}) {
      const Tensor half = reshape(
          select_rows(both, both.rows() / 2, [parity](int64_t row) { return 2 * row + parity; }), shape);
      moved_[filled(parity == 0 ? even : odd, '#', index)] =
          shape[0] == 1 ? reshape(half, {shape[1], shape[2]}) : half;
    }
  }
}

void Importer::change(std::string_view name, const Change& change) {
  for (const std::string& index : layer_indices(moved_, name)) {
    if (const auto entry = moved_.find(filled(name, '#', index)); entry != moved_.end())
      entry->second = change(entry->second);
  }
}

void Importer::add_missing_experts(const std::string& pattern, int64_t experts) {
  const auto name_of = [&](int64_t expert) {
    return filled(pattern, '*', std::to_string(expert)) + ".weight";
  };
  int64_t present = 0;
  while (present < experts && !has(name_of(present))) ++present;
  for (int64_t expert = 0; present < experts && expert < experts; ++expert)
    left_.emplace(name_of(expert), placeholder(name_of(expert), left_.at(name_of(present)).shape));
}

void Importer::stack_experts(std::string_view from, std::string_view to, int64_t experts) {
  for (const std::string& index : layer_indices(left_, from)) {
    if (extent_ == Extent::kPart) add_missing_experts(filled(from, '#', index), experts);
    std::vector<Tensor> parts;
    while (std::ssize(parts) < experts) {
      const std::string name =
          filled(filled(from, '#', index), '*', std::to_string(parts.size())) + ".weight";
      auto entry = left_.extract(name);
      if (!entry && parts.empty()) break;  // a dense layer
      if (!entry) throw FormatError("tensor {} is missing", quote(name));
      parts.push_back(std::move(entry.mapped()));
    }
    if (!parts.empty()) moved_[filled(to, '#', index) + ".weight"] = stack(parts);
  }
}

void Importer::drop(std::string_view prefix) {
  for (const std::string& index : layer_indices(left_, prefix)) {
    const std::string start = filled(prefix, '#', index);
    for (auto entry = left_.lower_bound(start); entry != left_.end() && entry->first.starts_with(start);) {
      entry = left_.erase(entry);
    }
  }
}

void Importer::add(Tensor tensor) {
  const std::string name = tensor.name;
  moved_[name] = std::move(tensor);
}

Checkpoint Importer::finish() {
  if (!left_.empty()) {
    throw UnsupportedError("tensor {} has no place in architecture {}", quote(left_.begin()->second.name),
                           architecture_);
  }
  Checkpoint gguf;
  gguf.path = folder_.path;
  gguf.files = folder_.files;
  gguf.metadata = std::move(metadata_);
  for (auto& [name, tensor] : moved_) {
    tensor.name = name;
    gguf.add(std::move(tensor));
  }
  return gguf;
}

}  // namespace suri
