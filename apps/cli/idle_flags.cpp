#include "cli/idle_flags.h"

namespace suri::cli {
namespace {

// They place threads and memory, or tune a cache or a guess that never changes a result.
constexpr std::string_view kIdleSwitches = R"(
  --swa-full; -kvu,--kv-unified; -no-kvu,--no-kv-unified; -cb,--cont-batching; -nocb,--no-cont-batching;
  --perf; --no-perf; -kvo,--kv-offload; -nkvo,--no-kv-offload; --repack; -nr,--no-repack; --no-host;
  -dio,--direct-io; -ndio,--no-direct-io; --op-offload; --no-op-offload; --warmup; --no-warmup;
  -bs,--backend-sampling; --log-prefix; --no-log-prefix; --log-timestamps; --no-log-timestamps;
  --spec-default; -cmoed,--cpu-moe-draft,--spec-draft-cpu-moe; --no-skip-chat-parsing)";

constexpr std::string_view kIdleValues = R"(
  -tb,--threads-batch; -C,--cpu-mask; -Cr,--cpu-range; --cpu-strict; --prio; --poll; -Cb,--cpu-mask-batch;
  -Crb,--cpu-range-batch; --cpu-strict-batch; --prio-batch; --poll-batch; -dt,--defrag-thold;
  -fitc,--fit-ctx; -ctxcp,--swa-checkpoints,--ctx-checkpoints;
  -cpent,--checkpoint-every-nt,--checkpoint-every-n-tokens; -cram,--cache-ram; --cache-reuse;
  -sps,--slot-prompt-similarity; --sleep-idle-seconds; --tags; -lv,--verbosity,--log-verbosity;
  -cd,--ctx-size-draft; --draft-p-split,--spec-draft-p-split; -td,--threads-draft,--spec-draft-threads;
  -ncmoed,--n-cpu-moe-draft,--spec-draft-ncmoe,--spec-draft-n-cpu-moe; -Cd,--cpu-mask-draft,--spec-draft-cpu-mask;
  -Crd,--cpu-range-draft,--spec-draft-cpu-range; --cpu-strict-draft,--spec-draft-cpu-strict;
  --prio-draft,--spec-draft-prio; --poll-draft,--spec-draft-poll; -Cbd,--cpu-mask-batch-draft,--spec-draft-cpu-mask-batch;
  --cpu-strict-batch-draft,--spec-draft-cpu-strict-batch; --prio-batch-draft,--spec-draft-prio-batch;
  --poll-batch-draft,--spec-draft-poll-batch; --spec-ngram-size-n; --spec-ngram-size-m; --spec-ngram-min-hits;
  --spec-ngram-mod-n-min; --spec-ngram-mod-n-max; --spec-ngram-mod-n-match; --spec-ngram-simple-size-n;
  --spec-ngram-simple-size-m; --spec-ngram-simple-min-hits; --spec-ngram-map-k-size-n; --spec-ngram-map-k-size-m;
  --spec-ngram-map-k-min-hits; --spec-ngram-map-k4v-size-n; --spec-ngram-map-k4v-size-m; --spec-ngram-map-k4v-min-hits;
  -tbd,--threads-batch-draft,--spec-draft-threads-batch; -otd,--override-tensor-draft,--spec-draft-override-tensor;
  -lcs,--lookup-cache-static; -lcd,--lookup-cache-dynamic)";

constexpr std::string_view kIdleModes = "-fa,--flash-attn; -fit,--fit; --log-colors";

}  // namespace

void accept_idle_flags(Flags& flags, std::string_view own_switches) {
  static bool any_switch = false;
  static std::string any_value;
  flags.section("");
  for (const std::string_view list : {kIdleSwitches, own_switches}) {
    for (const std::string& names : split_list(list, ';')) flags.add_switch(names, any_switch, "");
  }
  for (const std::string& names : split_list(kIdleValues, ';')) flags.add(names, any_value, "", "");
  for (const std::string& names : split_list(kIdleModes, ';'))
    flags.add_optional(names, any_value, "on", "", "");
}

}  // namespace suri::cli
