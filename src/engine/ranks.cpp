#include "engine/ranks.h"

#include <filesystem>
#include <numeric>

#include "backends/remote/stage_messages.h"
#include "backends/split/split_backend.h"
#include "base/log.h"
#include "base/machine.h"
#include "engine/devices.h"
#include "models/identity.h"

namespace suri {
namespace {

void model_option_fields(auto& message, auto& options) {
  auto& rope = options.rope;
  message(options.overrides, options.quantize, options.context, options.drafts, rope.scaling, rope.base,
          rope.factor, rope.original_context, rope.yarn_extrapolation, rope.yarn_attention,
          rope.yarn_beta_fast, rope.yarn_beta_slow);
}

uint64_t fingerprint_of(const Model& model) { return sample_identity(model.settings, model.stored_tensors); }

Message describe_for_ranks(const Model& model, const ContextOptions& options) {
  MessageWriter message;
  message(std::filesystem::absolute(model.path).string(), fingerprint_of(model), options.threads,
          options.backend);
  model_option_fields(message, model.options);
  return message.take();
}

StageSource open_described_model(MessageReader message) {
  std::string path;
  uint64_t fingerprint = 0;
  ContextOptions options;
  ModelOptions model_options;
  message(path, fingerprint, options.threads, options.backend);
  model_option_fields(message, model_options);
  const auto model = std::make_shared<const Model>(
      build_model(open_checkpoint(path, model_options.overrides), model_options));
  if (fingerprint_of(*model) != fingerprint)
    throw FormatError("{}: it is not the model that rank 0 has there", path);
  return {{model, &model->program}, make_backend(options)};
}

// Given shares count layers. Memory is shared out by bytes.
std::vector<int> layers_by_rank(const Program& program, const std::vector<double>& shares,
                                bool counts_layers) {
  const LayerMap layers(program);
  const std::vector<double> sizes = counts_layers ? std::vector<double>(layers.count + 1, 1)
                                                  : layers.bytes(program, {.cuts_after_mixers = true});
  const std::vector<int> earliest = earliest_states_used(program);
  double placed = counts_layers ? 0 : sizes.back();
  const double scale = std::accumulate(shares.begin(), shares.end(), 0.0) /
                       std::accumulate(sizes.begin(), sizes.end() - 1, placed);
  std::vector<int> ranks(layers.count + 1);
  double reach = shares[0];
  for (int first = 0, rank = 0; first < layers.count;) {
    int end = first + 1;  // of the layers that share a state, with all between them
    for (int layer = first; layer < layers.count; ++layer)
      end = earliest[layer] < end ? std::max(end, layer + 1) : end;
    const double size = std::accumulate(sizes.begin() + first, sizes.begin() + end, 0.0);
    while ((placed + size / 2) * scale > reach && rank + 1 < std::ssize(shares)) reach += shares[++rank];
    for (; first < end; ++first) ranks[first] = rank;
    placed += size;
  }
  return ranks;
}

}  // namespace

RankOptions meet_ranks(std::shared_ptr<Messenger> messenger, const std::string& version) {
  const std::string processor = make_backend({})->name();
  std::vector<std::string> hosts = {host_name()};
  std::vector<uint64_t> memory = {available_memory()};
  for (int rank = 1; rank < messenger->size(); ++rank) {
    MessageReader greeting = messenger->receive(rank, remote::kReplyTag);
    if (const auto theirs = greeting.next<std::string>(); theirs != version)
      throw UnsupportedError("rank {} has suri {}, and rank 0 has {}", rank, quote(theirs), quote(version));
    greeting(hosts.emplace_back(), memory.emplace_back());
    if (const auto theirs = greeting.next<std::string>(); theirs != processor)
      log(LogLevel::kWarning,
          fmt::format("rank {} has {}, and rank 0 {}, so the last bits may differ from those of one process",
                      rank, theirs, processor));
  }
  for (size_t rank = 0; rank < hosts.size(); ++rank) memory[rank] /= std::ranges::count(hosts, hosts[rank]);
  return {std::move(memory), std::move(messenger)};
}

void serve_rank(Messenger& messenger, const std::string& version) {
  messenger.send(0, remote::kReplyTag,
                 message_of(version, host_name(), available_memory(), make_backend({})->name()));
  serve_stages(messenger, open_described_model);
}

void end_ranks(Messenger& messenger) { dismiss_ranks(messenger); }

std::unique_ptr<Backend> place_on_ranks(const Model& model, const ContextOptions& options) {
  const GpuOptions& gpu = options.gpu;
  if ((gpu.devices && !gpu.devices->empty()) || !gpu.overrides.empty() || options.weights.tally_inputs)
    throw UnsupportedError(
        "ranks run on their processors, and cannot use a device, move a tensor or tally inputs");
  const std::vector<uint64_t>& memory = options.ranks.memory;
  std::vector<double> shares = given_shares(gpu, memory.size(), "ranks");
  const bool is_given = !shares.empty();
  if (!is_given) shares.assign(memory.begin(), memory.end());

  const std::shared_ptr<Backend> processor = make_backend(options);
  SplitOptions split{
      .name = fmt::format("{} on {} ranks", processor->name(), memory.size()),
      .backends = {memory.size(), processor},
      .pipeline = {options.ranks.messenger, describe_for_ranks(model, options)},
      .model = &model.program,
      .placement = {.layers = layers_by_rank(model.program, shares, is_given), .cuts_after_mixers = true}};
  for (size_t rank = 1; rank < memory.size(); ++rank)
    split.gpus.push_back({.name = fmt::format("rank {}", rank), .room = memory[rank]});
  return make_split_backend(std::move(split));
}

}  // namespace suri
