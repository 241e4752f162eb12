#include "tools/quantize.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/log.h"
#include "base/utf8.h"
#include "formats/checked_rows.h"
#include "models/quant_mix.h"
#include "text/regex.h"

namespace suri {
namespace {

class QuantizedRows final : public CheckedRows {
 public:
  QuantizedRows(const Tensor& view, Tensor input, std::vector<float> importance, std::string path)
      : CheckedRows(view),
        type_(view.type),
        input_(std::move(input)),
        importance_(std::move(importance)),
        path_(std::move(path)) {}

 private:
  void read_rows(int64_t first, int64_t count, std::span<std::byte> target) const override {
    const size_t columns = input_.columns();
    std::vector<float> values(count * columns);
    input_.read_floats(first, values);
    for (int64_t row = 0; row < count; ++row) {
      const std::span<float> own = std::span(values).subspan(row * columns, columns);
      const size_t expert = (first + row) / input_.shape[1];
      encode(type_, own, &target[bytes_of(row)],
             std::span(importance_).subspan(expert * columns % importance_.size(), columns));
      decode(type_, &target[bytes_of(row)], own);
      if (std::ranges::all_of(own, [](float value) { return std::isfinite(value); })) continue;
      throw FormatError("{}: row {} of tensor {} has a value that is not finite, or is too large for {}",
                        path_, first + row, quote(input_.name), type_info(type_).name);
    }
  }

  TensorType type_;
  Tensor input_;
  std::vector<float> importance_;  // for each expert, or for all
  std::string path_;
};

class ModelQuantizer {
 public:
  ModelQuantizer(const std::string& path, std::vector<Tensor> tensors, const QuantizeOptions& options)
      : path_(path),
        options_(options),
        tensors_(std::move(tensors)),
        mix_(options.mix, tensors_, !options.importance.tallies.empty(), options.pure) {
    for (const TypeOverride& given : options.overrides) {
      const Regex pattern(given.pattern);
      bool matches = false;
      for (const Tensor& tensor : tensors_) {
        if (!QuantMix::is_quantizable(tensor) || find_invalid_utf8(tensor.name) != std::string::npos)
          continue;
        pattern.for_each_match(tensor.name, [&](ByteRange /*match*/) {
          matches = true, overridden_.try_emplace(tensor.name, given.type);
        });
      }
      if (!matches)
        throw ArgumentError("{}: no matrix that can be quantized matches {}", path, quote(given.pattern));
    }
  }

  const QuantMix& mix() const { return mix_; }

  Tensor apply(const Tensor& tensor) {
    const std::optional<TensorType> wanted = wanted_type(tensor);
    if (!wanted) return tensor;
    const TensorType type = fitting_type(*wanted, tensor.columns());
    misfits_ += type != *wanted;
    std::vector<float> importance = options_.importance.for_tensor(tensor);
    informed_ += !importance.empty();
    if (type == tensor.type) return tensor;
    tensor.require_decodable();
    if (!type_info(type).can_encode)
      throw UnsupportedError("quantizing to {} is not supported", type_info(type).name);
    if (type_info(tensor.type).block_size > 1 && type_info(type).block_size > 1 &&
        !options_.allow_requantize) {
      throw ArgumentError(
          "{}: tensor {} is already {}, and quantizing twice loses more; start from 16 bits, or give "
          "--allow-requantize",
          path_, quote(tensor.name), type_info(tensor.type).name);
    }
    if (importance.empty()) {
      const MatrixRole role = mix_.role_of(tensor);
      if (role != MatrixRole::kEmbedding && role != MatrixRole::kOutput) unmeasured_.push_back(tensor.name);
      const TypeInfo& info = type_info(type);
      blind_ += 8 * info.block_bytes < 3 * info.block_size && role != MatrixRole::kEmbedding;
      importance = guess_importance(tensor);
    }
    return with_source<QuantizedRows>({tensor.name, type, tensor.shape}, tensor, std::move(importance),
                                      path_);
  }

  void report() const {
    if (informed_ == 0 && !options_.importance.tallies.empty())
      throw ArgumentError("{}: {} names none of its matrices", path_, options_.importance.origin);
    if (informed_ > 0 && !unmeasured_.empty())
      log(LogLevel::kWarning, fmt::format("{} matrices have no importance, such as {}", unmeasured_.size(),
                                          quote(unmeasured_.front())));
    if (misfits_ > 0)
      log(LogLevel::kWarning,
          fmt::format("{} matrices get a wider type, since the blocks of theirs do not divide their rows",
                      misfits_));
    if (blind_ > 0)
      log(LogLevel::kWarning,
          fmt::format(
              "{} matrices get under 3 bits without an importance file, which loses much; see 'suri imatrix'",
              blind_));
  }

 private:
  std::optional<TensorType> wanted_type(const Tensor& tensor) const {
    if (!QuantMix::is_quantizable(tensor)) return std::nullopt;
    if (const auto found = overridden_.find(tensor.name); found != overridden_.end()) return found->second;
    const bool is_output = mix_.role_of(tensor) == MatrixRole::kOutput;
    if (const auto type = options_.embedding_type; type && tensor.name.ends_with("token_embd.weight")) {
      if (is_output && options_.output_type.value_or(options_.leave_output ? tensor.type : *type) != *type)
        throw ArgumentError("{}: the embedding is also the output layer, so they cannot differ in type",
                            path_);
      return type;
    }
    if (!is_output) return mix_.wanted_type(tensor);
    if (options_.leave_output) return std::nullopt;
    return options_.output_type.value_or(mix_.wanted_type(tensor));
  }

  // The output layer's input is large where the last norm's gain is. Earlier gains are no such guide.
  std::vector<float> guess_importance(const Tensor& tensor) const {
    std::vector<float> importance(tensor.columns(), 1);
    if (mix_.role_of(tensor) != MatrixRole::kOutput || output_norm_ == tensors_.end() ||
        output_norm_->elements() != tensor.columns())
      return importance;
    importance = output_norm_->to_floats();
    for (float& gain : importance) gain = std::isfinite(gain * gain) ? gain * gain : 1;
    return importance;
  }

  const std::string& path_;
  const QuantizeOptions& options_;
  std::vector<Tensor> tensors_;
  std::vector<Tensor>::const_iterator output_norm_ =
      std::ranges::find(tensors_, "output_norm.weight", &Tensor::name);
  QuantMix mix_;
  std::map<std::string, TensorType> overridden_;
  std::vector<std::string> unmeasured_;
  int misfits_ = 0;
  int informed_ = 0;
  int blind_ = 0;
};

}  // namespace

void quantize_model(const std::string& path, GgufContent& content, const QuantizeOptions& options) {
  auto& [keys, tensors] = content;
  if (std::ranges::none_of(tensors, QuantMix::is_quantizable))
    throw FormatError("{}: there is no matrix to quantize", path);
  ModelQuantizer quantizer(path, tensors, options);
  for (Tensor& tensor : tensors) tensor = quantizer.apply(tensor);
  quantizer.report();

  constexpr int64_t kQuantizationVersion = 2;
  keys.set("general.quantization_version", kQuantizationVersion);
  keys.set("general.file_type", int64_t{quantizer.mix().file_type()});
  keys.erase_starting("quantize.imatrix.");
  if (options.importance.tallies.empty()) return;
  keys.set("quantize.imatrix.entries_count", std::ssize(options.importance.tallies));
  keys.set("quantize.imatrix.chunks_count", options.importance.chunks);
}

}  // namespace suri
