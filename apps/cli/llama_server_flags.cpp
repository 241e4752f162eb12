#include "cli/llama_server_flags.h"

#include "cli/idle_flags.h"

namespace suri::cli {

void accept_llama_server_flags(Flags& flags) {
  accept_idle_flags(flags,
                    "--cache-idle-slots; --no-cache-idle-slots; --props; --embedding,--embeddings; "
                    "--rerank,--reranking; --no-ui-mcp-proxy,--no-webui-mcp-proxy");
  flags.read_environment("LLAMA_ARG_", {{"LLAMA_API_KEY", "--api-key"},
                                        {"LLAMA_LOG_FILE", "--log-file"},
                                        {"LLAMA_OFFLINE", "--offline"},
                                        {"LLAMA_CHAT_TEMPLATE_KWARGS", "--chat-template-kwargs"},
                                        {"LLAMA_ARG_BATCH", "--batch-size"},
                                        {"LLAMA_ARG_UBATCH", "--ubatch-size"},
                                        {"LLAMA_ARG_N_PARALLEL", "--parallel"},
                                        {"LLAMA_ARG_ROPE_SCALING_TYPE", "--rope-scaling"},
                                        {"LLAMA_ARG_HFD_REPO", "--hf-repo-draft"},
                                        {"LLAMA_ARG_SPEC_DRAFT_HF_REPO", "--hf-repo-draft"},
                                        {"LLAMA_ARG_SPEC_DRAFT_CACHE_TYPE_K", "--cache-type-k-draft"},
                                        {"LLAMA_ARG_SPEC_DRAFT_CACHE_TYPE_V", "--cache-type-v-draft"},
                                        {"LLAMA_ARG_DIO", "--direct-io"},
                                        {"LLAMA_ARG_ENDPOINT_METRICS", "--metrics"},
                                        {"LLAMA_ARG_ENDPOINT_PROPS", "--props"},
                                        {"LLAMA_ARG_ENDPOINT_SLOTS", "--slots"},
                                        {"LLAMA_ARG_THINK", "--reasoning-format"},
                                        {"LLAMA_ARG_THINK_BUDGET", "--reasoning-budget"}});
}

}  // namespace suri::cli
