// The addon's exports, whose types are in src/native.ts.
#include "additions.h"
#include "models.h"
#include "requests.h"

namespace addon {
namespace {

napi_value open_channel(napi_env env, const Arguments& given) {
  return wrap(env, Channel::open(given[0], false));
}

napi_value close_channel(napi_env, const Arguments& given) {
  given[0].held<Channel>()->close();
  return nullptr;
}

// The library has one log for the process, and each worker may listen to it.
struct Listeners {
  std::mutex mutex;
  std::vector<std::shared_ptr<Channel>> channels;
};

void pass_on(suri_log_level level, const char* line, void* data) {
  Listeners& listeners = *static_cast<Listeners*>(data);
  const std::lock_guard lock(listeners.mutex);
  std::erase_if(listeners.channels, [&](const auto& channel) { return !channel->send(level, line); });
}

napi_value log_to(napi_env, const Arguments& given) {
  static auto* const listeners = new Listeners;  // never freed: an engine may log while the process exits
  suri_set_log_callback(pass_on, listeners);
  const std::lock_guard lock(listeners->mutex);
  listeners->channels.push_back(given[0].held<Channel>());
  return nullptr;
}

constexpr std::pair<const char*, napi_callback> kExports[] = {
    {"version", exported<version>},
    {"systemInfo", exported<system_info>},
    {"listDevices", exported<list_devices>},
    {"listDevicesNow", exported<list_devices_now>},
    {"fileInfo", exported<file_info>},
    {"openModel", exported<open_model>},
    {"openModelNow", exported<open_model_now>},
    {"tokenize", exported<tokenize>},
    {"detokenize", exported<detokenize>},
    {"spell", exported<spell>},
    {"formatChat", exported<format_chat>},
    {"createEngine", exported<create_engine>},
    {"engineInfo", exported<engine_info>},
    {"closeEngine", exported<close_engine>},
    {"loadAdapter", exported<load_adapter>},
    {"adapterId", exported<adapter_id>},
    {"setAdapters", exported<set_adapters>},
    {"setProjector", exported<set_projector>},
    {"release", exported<release>},
    {"describePrompt", exported<describe_prompt>},
    {"generate", exported<submit<suri_generate>>},
    {"embed", exported<submit<suri_embed>>},
    {"rerank", exported<submit<suri_rerank>>},
    {"watch", exported<watch>},
    {"next", exported<next>},
    {"isDone", exported<is_done>},
    {"cancel", exported<cancel>},
    {"dropStream", exported<drop_stream>},
    {"saveState", exported<save_state>},
    {"loadState", exported<load_state>},
    {"clearCache", exported<clear_cache>},
    {"openChannel", exported<open_channel>},
    {"closeChannel", exported<close_channel>},
    {"logTo", exported<log_to>},
};

}  // namespace
}  // namespace addon

NAPI_MODULE_INIT() {
  for (const auto& [name, callback] : addon::kExports) {
    napi_value function = nullptr;
    napi_create_function(env, name, NAPI_AUTO_LENGTH, callback, nullptr, &function);
    napi_set_named_property(env, exports, name, function);
  }
  return exports;
}
