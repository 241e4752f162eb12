#include "models/export/exporter.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <tuple>

#include "base/error.h"

namespace suri {
namespace {

std::string name_in_layer(std::string_view pattern, int layer) {
  std::string name(pattern);
  if (const size_t mark = name.find('#'); mark != std::string::npos)
    name.replace(mark, 1, std::to_string(layer));
  return name;
}

// What is outside the layers, and then the layers in the order in which they run.
auto place_in_file(const Tensor& tensor) {
  const size_t block = tensor.name.find("blk.");
  const long layer = block == std::string::npos ? -1 : std::strtol(&tensor.name[block + 4], nullptr, 10);
  return std::tuple(layer >= 0, tensor.name.starts_with("dec."), layer);
}

// Empty for text.
std::vector<double> numbers_in(const MetaValue& value) {
  const auto list = []<class T>(const T& held) -> std::vector<double> {
    if constexpr (std::is_arithmetic_v<T>) return {static_cast<double>(held)};
    if constexpr (std::is_same_v<T, std::vector<int64_t>> || std::is_same_v<T, std::vector<double>>)
      return {held.begin(), held.end()};
    return {};
  };
  return std::visit(list, value);
}

bool nearly_equal(const MetaValue& one, const MetaValue& other) {
  const auto near = [](double a, double b) { return a == b || std::abs(a - b) < 1e-5 * std::abs(a); };
  const std::vector<double> numbers = numbers_in(one);
  return numbers.empty() ? one == other : std::ranges::equal(numbers, numbers_in(other), near);
}

std::string describe_assignment(const MetaValue& value) {
  if (const auto* text = std::get_if<std::string>(&value)) return " = " + quote(*text);
  if (const auto* flag = std::get_if<bool>(&value)) return fmt::format(" = {}", *flag);
  const std::vector<double> numbers = numbers_in(value);
  return numbers.size() == 1 ? fmt::format(" = {:g}", numbers[0]) : "";
}

}  // namespace

Exporter::Exporter(const Checkpoint& imported)
    : path_(imported.path),
      files_(imported.files),
      metadata_(imported.metadata),
      architecture_(metadata_.get<std::string>("general.architecture")),
      layers_(metadata_.get<int>(whole_key("block_count"))),
      assumed_{{"attention.scale", 0.0},
               {"attention.sliding_window", 0.0},
               {"rope.scaling.yarn_beta_fast", 32.0},
               {"rope.scaling.yarn_beta_slow", 1.0},
               {"rope.scaling.yarn_truncate", true},
               {"ssm.time_step_min", 0.0},
               {"ssm.time_step_max", 0.0}} {
  for (const Tensor& tensor : imported.tensors()) tensors_.emplace(tensor.name, tensor);
}

void Exporter::rename_architecture(std::string_view name) {
  const std::string old_prefix = whole_key("");
  architecture_ = name;
  Metadata renamed(metadata_.source());
  for (const auto& [key, value] : metadata_.entries())
    renamed.set(key.starts_with(old_prefix) ? whole_key(key.substr(old_prefix.size())) : key, value);
  renamed.set("general.architecture", architecture_);
  metadata_ = std::move(renamed);
}

std::string Exporter::whole_key(std::string_view key) const {
  return fmt::format("{}.{}", architecture_, key);
}

const MetaValue* Exporter::find(std::string_view key) const { return metadata_.find_value(whole_key(key)); }

int64_t Exporter::count(std::string_view key) const { return metadata_.get<int64_t>(whole_key(key), 0); }

double Exporter::number(std::string_view key, double fallback) const {
  return metadata_.get(whole_key(key), fallback);
}

void Exporter::set(std::string_view key, MetaValue value) { metadata_.set(whole_key(key), std::move(value)); }

void Exporter::set_if_missing(std::string_view key, MetaValue value) {
  if (find(key) == nullptr) set(key, std::move(value));
}

void Exporter::erase(std::string_view key) { metadata_.erase(whole_key(key)); }

const Tensor* Exporter::tensor(std::string_view name) const {
  for (int layer = 0; layer < layers_; ++layer) {
    if (const Tensor* found = tensor(name, layer)) return found;
  }
  return nullptr;
}

const Tensor* Exporter::tensor(std::string_view name, int layer) const {
  const auto found = tensors_.find(name_in_layer(name, layer));
  return found == tensors_.end() ? nullptr : &found->second;
}

void Exporter::add(std::string_view name, Tensor tensor, int layer) {
  const std::string whole_name = tensor.name = name_in_layer(name, layer);
  tensors_[whole_name] = std::move(tensor);
}

void Exporter::remove(std::string_view name) {
  for (int layer = 0; layer < layers_; ++layer) tensors_.erase(name_in_layer(name, layer));
}

void Exporter::change(std::string_view name, const Change& change) { derive(name, name, change); }

void Exporter::derive(std::string_view from, std::string_view to, const Change& change) {
  const int places = from.find('#') == std::string_view::npos ? 1 : layers_;
  for (int layer = 0; layer < places; ++layer) {
    if (const Tensor* found = tensor(from, layer)) add(to, change(*found), layer);
  }
}

void Exporter::assumes(std::string_view key, MetaValue value) {
  assumed_[std::string(key)] = std::move(value);
}

void Exporter::reads(std::string_view key) { assumed_.erase(std::string(key)); }

void Exporter::lacks(std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    if (const Tensor* found = tensor(name)) return cannot("load the tensor " + found->name);
  }
}

void Exporter::cannot(std::string_view what) {
  departures_.push_back(fmt::format("llama.cpp cannot {}", what));
}

Checkpoint Exporter::checkpoint() const {
  Checkpoint gguf;
  gguf.path = path_;
  gguf.files = files_;
  gguf.metadata = metadata_;
  std::vector<Tensor> ordered;
  ordered.reserve(tensors_.size());
  for (const auto& entry : tensors_) ordered.push_back(entry.second);
  std::ranges::stable_sort(ordered, {}, place_in_file);
  for (Tensor& tensor : ordered) gguf.add(std::move(tensor));
  return gguf;
}

bool Exporter::window_is_idle() const {
  const auto* slides = std::get_if<std::vector<int64_t>>(find("attention.sliding_window_pattern"));
  return count("attention.sliding_window") >= count("context_length") ||
         (slides != nullptr && std::ranges::count(*slides, 0) == std::ssize(*slides));
}

std::vector<std::string> Exporter::departures() const {
  std::vector<std::string> all = departures_;
  for (const auto& [key, assumed] : assumed_) {
    const MetaValue* value = find(key);
    if (value == nullptr || nearly_equal(*value, assumed)) continue;
    if (key == "attention.sliding_window" && window_is_idle()) continue;
    all.push_back(fmt::format("llama.cpp ignores {}{}", whole_key(key), describe_assignment(*value)));
  }
  return all;
}

}  // namespace suri
