#include "cli/quantize_flags.h"

#include <algorithm>
#include <sstream>

#include "base/error.h"
#include "base/text_file.h"

namespace suri::cli {
namespace {

TensorType encodable_type(const std::string& name, std::string_view place) {
  const std::optional<TensorType> type = find_type(name);
  if (type && type_info(*type).can_encode) return *type;
  throw ArgumentError("{}: {} is not a tensor type that suri writes, such as q8_0, q4_k or iq3_s", place,
                      quote(name));
}

TypeOverride parse_type_override(const std::string& word, std::string_view place) {
  const size_t equals = word.rfind('=');
  if (equals == 0 || equals == std::string::npos)
    throw ArgumentError("{}: expected PATTERN=TYPE, not {}", place, quote(word));
  return {word.substr(0, equals), encodable_type(word.substr(equals + 1), place)};
}

}  // namespace

void QuantizeFlags::add_flags(Flags& flags) {
  flags.section("Quantization");
  flags.add("--imatrix", importance_file_, "FILE",
            "weigh errors by this file of 'suri imatrix' or llama-imatrix");
  flags.add("--include-weights", included_, "TEXT",
            "use it only for tensors whose names hold this (repeatable)");
  flags.add("--exclude-weights", excluded_, "TEXT", "do not use it for those (repeatable)");
  flags.add_switch("--pure", switches_.pure, "give every matrix the main type");
  flags.add("--tensor-type", overrides_, "PATTERN=TYPE",
            "for names that a regular expression matches (repeatable)");
  flags.add("--tensor-type-file", override_file_, "FILE", "more of those, apart by white space");
  flags.add("--output-tensor-type", output_type_, "TYPE", "of the output layer");
  flags.add("--token-embedding-type", embedding_type_, "TYPE", "of the embedding");
  flags.add_switch("--leave-output-tensor", switches_.leave_output, "keep the output layer as it is");
  flags.add_switch("--allow-requantize", switches_.allow_requantize,
                   "also take matrices that are already quantized");
}

bool QuantizeFlags::any_given() const {
  return importance_file_ || output_type_ || embedding_type_ || override_file_ || switches_.pure ||
         switches_.leave_output || switches_.allow_requantize || !included_.empty() || !excluded_.empty() ||
         !overrides_.empty();
}

std::vector<std::string> QuantizeFlags::with_own_files(std::vector<std::string> inputs) const {
  if (importance_file_) inputs.push_back(*importance_file_);
  if (override_file_) inputs.push_back(*override_file_);
  return inputs;
}

Importance QuantizeFlags::read_chosen_importance() const {
  if (!importance_file_) {
    if (included_.empty() && excluded_.empty()) return {};
    throw ArgumentError("--include-weights and --exclude-weights need --imatrix");
  }
  Importance importance = read_importance(*importance_file_);
  for (const auto* parts : {&included_, &excluded_}) {
    for (const std::string& part : *parts) {
      const auto holds_part = [&](const auto& entry) { return entry.first.find(part) != std::string::npos; };
      if (std::ranges::none_of(importance.tallies, holds_part))
        throw ArgumentError("{}: no tensor's name in it holds {}", *importance_file_, quote(part));
    }
  }
  std::erase_if(importance.tallies, [&](const auto& entry) {
    const auto is_in_name = [&](const std::string& part) {
      return entry.first.find(part) != std::string::npos;
    };
    return (!included_.empty() && std::ranges::none_of(included_, is_in_name)) ||
           std::ranges::any_of(excluded_, is_in_name);
  });
  if (importance.tallies.empty())
    throw ArgumentError("{}: --include-weights and --exclude-weights leave none of its tensors",
                        *importance_file_);
  return importance;
}

QuantizeOptions QuantizeFlags::options(const std::string& mix) const {
  QuantizeOptions options = switches_;
  options.mix = mix;
  if (output_type_ && options.leave_output)
    throw ArgumentError("give only one of --output-tensor-type and --leave-output-tensor");
  if (output_type_) options.output_type = encodable_type(*output_type_, "--output-tensor-type");
  if (embedding_type_) options.embedding_type = encodable_type(*embedding_type_, "--token-embedding-type");
  for (const std::string& word : overrides_)
    options.overrides.push_back(parse_type_override(word, "--tensor-type"));
  std::istringstream words(override_file_ ? read_text_file(*override_file_) : "");
  for (std::string word; words >> word;)
    options.overrides.push_back(parse_type_override(word, *override_file_));
  options.importance = read_chosen_importance();
  return options;
}

}  // namespace suri::cli
