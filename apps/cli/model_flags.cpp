#include "cli/model_flags.h"

#include "base/error.h"
#include "base/machine.h"
#include "cli/job.h"

namespace suri::cli {
namespace {

// llama.cpp's scripts pass these values to mean "as the model says".
template <class T>
void clear_if_equal(std::optional<T>& value, std::type_identity_t<T> unset) {
  if (value == unset) value.reset();
}

}  // namespace

TensorType named_type(const std::string& name, std::string_view flag) {
  if (const std::optional<TensorType> type = find_type(name)) return *type;
  throw ArgumentError("{}: unknown type {}", flag, quote(name));
}

ModelFlags::ModelFlags(Flags& flags) : gpu_(flags) {
  flags.section("Model");
  source_.add_flags(flags);
  flags.add("--quant", quantize_, "TYPE", "quantize while loading, to any type of 'suri quantize'");
  flags.add_switch("--mlock", context_.weights.lock, "keep the weights out of swap");
  flags.add_switch("--no-mmap", context_.weights.use_file, "read all the weights at the start", false);
  flags.add_switch("--mmap", context_.weights.use_file, "leave an untied embedding in its file (default)");
  flags.add("--weight-ram", weight_mib_, "MIB",
            "read the weights past this from the file each time (default: what fits)");
  flags.add_optional("--numa", numa_, "distribute", "KIND",
                     "distribute (implied) spreads the weights over the memory nodes");
  add_rope_flags(flags);
  flags.section("Compute");
  flags.add("--backend", context_.backend, "NAME", "cpu (default), or reference: slow and exact");
  flags.add("-ub,--ubatch-size", context_.step_tokens, "N", "tokens in one step (default: 512)");
  flags.add("-b,--batch-size", batch_, "N", "an upper bound on -ub");
  flags.add("-ctk,--cache-type-k", key_type_, "TYPE", "of the cached keys: f16 (default), f32, q8_0 or q4_0");
  flags.add("-ctv,--cache-type-v", value_type_, "TYPE", "of the cached values, likewise");
}

void ModelFlags::add_rope_flags(Flags& flags) {
  flags.section("Positions (default: as the model says)");
  flags.add("--rope-scaling", rope_.scaling, "KIND", "none, linear or yarn");
  flags.add("--rope-scale", rope_.factor, "X", "stretch the context X times");
  flags.add("--rope-freq-scale", frequency_scale_, "X", "stretch the context 1/X times");
  flags.add("--rope-freq-base", rope_.base, "X", "the base of the frequencies");
  flags.add("--yarn-orig-ctx", rope_.original_context, "N", "the context before stretching");
  flags.add("--yarn-ext-factor", rope_.yarn_extrapolation, "X", "1 spares the fast pairs, 0 stretches all");
  flags.add("--yarn-attn-factor", rope_.yarn_attention, "X", "multiply queries and keys by X");
  flags.add("--yarn-beta-fast", rope_.yarn_beta_fast, "X", "turns above which a pair is spared");
  flags.add("--yarn-beta-slow", rope_.yarn_beta_slow, "X", "turns below which a pair is wholly stretched");
}

void ModelFlags::add_size_flags(Flags& flags) {
  flags.add("-c,--ctx-size", context_.size, "N", "tokens of context (default: the model's, or what fits)");
  flags.add("--snapshot-ram", snapshot_mib_, "MIB",
            "for snapshots of window and recurrent state (default: by -c)");
  flags.add("-t,--threads", context_.threads, "N", "threads (default: the cores that may be used)");
}

ModelOptions ModelFlags::model_options(bool drafts) const {
  ModelOptions options{.overrides = source_.overrides,
                       .quantize = quantize_,
                       .rope = rope_,
                       .context = context_.size,
                       .drafts = drafts};
  RopeOverrides& rope = options.rope;
  if (frequency_scale_.value_or(0) != 0) {
    if (rope.factor)
      throw ArgumentError("--rope-scale and --rope-freq-scale set the same thing; give only one");
    rope.factor = 1 / *frequency_scale_;
  }
  clear_if_equal(rope.base, 0);
  clear_if_equal(rope.original_context, 0);
  for (auto* value :
       {&rope.yarn_extrapolation, &rope.yarn_attention, &rope.yarn_beta_fast, &rope.yarn_beta_slow}) {
    clear_if_equal(*value, -1);
  }
  return options;
}

ContextOptions ModelFlags::context_options(int planned_ranks) const {
  ContextOptions options = context_;
  if (options.threads < -1) throw ArgumentError("-t: the thread count cannot be {}", options.threads);
  options.key_type = named_type(key_type_, "-ctk");
  options.value_type = named_type(value_type_, "-ctv");
  if (snapshot_mib_.value_or(0) < 0) throw ArgumentError("--snapshot-ram cannot be {}", *snapshot_mib_);
  if (snapshot_mib_) options.snapshot_bytes = static_cast<size_t>(*snapshot_mib_) << 20;
  if (weight_mib_.value_or(0) < 0) throw ArgumentError("--weight-ram cannot be {}", *weight_mib_);
  if (weight_mib_) options.weights.resident_bytes = static_cast<size_t>(*weight_mib_) << 20;
  if (numa_ != "distribute" && numa_ != "numactl") {
    throw ArgumentError(
        "--numa must be distribute or numactl, not {}; to keep to one node, start suri with numactl",
        quote(numa_));
  }
  options.weights.interleave = numa_ == "distribute";
  if (batch_) options.step_tokens = std::min(options.step_tokens, *batch_);
  options.ranks =
      planned_ranks > 1 ? RankOptions{std::vector(planned_ranks, available_memory())} : ranks_of_job();
  options.gpu = gpu_.read(!options.ranks.memory.empty());
  return options;
}

}  // namespace suri::cli
