#include "cli/llama_server_flags.h"

#include "cli/listen_flags.h"

namespace suri::cli {
namespace {

// They place threads and memory, or tune a cache or a guess that never changes a result.
constexpr std::string_view kIdleSwitches = R"(
  --swa-full; -kvu,--kv-unified; -no-kvu,--no-kv-unified; -cb,--cont-batching; -nocb,--no-cont-batching;
  --perf; --no-perf; -kvo,--kv-offload; -nkvo,--no-kv-offload; --repack; -nr,--no-repack; --no-host;
  -dio,--direct-io; -ndio,--no-direct-io; -cmoe,--cpu-moe; --op-offload; --no-op-offload; --warmup; --no-warmup;
  --cache-idle-slots; --no-cache-idle-slots; -bs,--backend-sampling; --mmproj-auto; --no-mmproj,--no-mmproj-auto;
  --mmproj-offload; --no-mmproj-offload; --props; --log-prefix; --no-log-prefix; --log-timestamps;
  --no-log-timestamps; --spec-default; --embedding,--embeddings; --rerank,--reranking;
  -cmoed,--cpu-moe-draft,--spec-draft-cpu-moe; --no-ui-mcp-proxy,--no-webui-mcp-proxy; --no-skip-chat-parsing)";

constexpr std::string_view kIdleValues = R"(
  -tb,--threads-batch; -C,--cpu-mask; -Cr,--cpu-range; --cpu-strict; --prio; --poll; -Cb,--cpu-mask-batch;
  -Crb,--cpu-range-batch; --cpu-strict-batch; --prio-batch; --poll-batch; -dt,--defrag-thold; -dev,--device;
  -ot,--override-tensor; -ncmoe,--n-cpu-moe; -ngl,--gpu-layers,--n-gpu-layers; -sm,--split-mode;
  -ts,--tensor-split; -mg,--main-gpu; -fitt,--fit-target; -fitc,--fit-ctx; -ctxcp,--swa-checkpoints,--ctx-checkpoints;
  -cpent,--checkpoint-every-nt,--checkpoint-every-n-tokens; -cram,--cache-ram; --cache-reuse;
  -sps,--slot-prompt-similarity; --sleep-idle-seconds; --tags; -lv,--verbosity,--log-verbosity;
  -md,--model-draft,--spec-draft-model; -hfd,-hfrd,--hf-repo-draft,--spec-draft-hf-repo,--spec-draft-hf;
  --draft,--draft-n,--draft-max,--spec-draft-n-max; --draft-min,--draft-n-min,--spec-draft-n-min; --spec-type;
  --draft-p-min,--spec-draft-p-min; --draft-p-split,--spec-draft-p-split; -td,--threads-draft,--spec-draft-threads;
  -ngld,--gpu-layers-draft,--n-gpu-layers-draft,--spec-draft-ngl; -devd,--device-draft,--spec-draft-device;
  -ctkd,--cache-type-k-draft,--spec-draft-type-k; -ctvd,--cache-type-v-draft,--spec-draft-type-v;
  -tbd,--threads-batch-draft,--spec-draft-threads-batch; -otd,--override-tensor-draft,--spec-draft-override-tensor;
  -lcs,--lookup-cache-static; -lcd,--lookup-cache-dynamic)";

constexpr std::string_view kIdleModes = "-fa,--flash-attn; -fit,--fit; --log-colors";

}  // namespace

void accept_llama_server_flags(Flags& flags) {
  static bool any_switch = false;
  static std::string any_value;
  flags.section("");
  for (const std::string& names : split_list(kIdleSwitches, ';')) flags.add_switch(names, any_switch, "");
  for (const std::string& names : split_list(kIdleValues, ';')) flags.add(names, any_value, "", "");
  for (const std::string& names : split_list(kIdleModes, ';'))
    flags.add_optional(names, any_value, "on", "", "");
  flags.read_environment("LLAMA_ARG_", {{"LLAMA_API_KEY", "--api-key"},
                                        {"LLAMA_LOG_FILE", "--log-file"},
                                        {"LLAMA_OFFLINE", "--offline"},
                                        {"LLAMA_CHAT_TEMPLATE_KWARGS", "--chat-template-kwargs"},
                                        {"LLAMA_ARG_BATCH", "--batch-size"},
                                        {"LLAMA_ARG_UBATCH", "--ubatch-size"},
                                        {"LLAMA_ARG_N_PARALLEL", "--parallel"},
                                        {"LLAMA_ARG_ROPE_SCALING_TYPE", "--rope-scaling"},
                                        {"LLAMA_ARG_DIO", "--direct-io"},
                                        {"LLAMA_ARG_ENDPOINT_METRICS", "--metrics"},
                                        {"LLAMA_ARG_ENDPOINT_PROPS", "--props"},
                                        {"LLAMA_ARG_ENDPOINT_SLOTS", "--slots"},
                                        {"LLAMA_ARG_THINK", "--reasoning-format"},
                                        {"LLAMA_ARG_THINK_BUDGET", "--reasoning-budget"}});
}

}  // namespace suri::cli
