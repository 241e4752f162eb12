// What a loaded engine can be given: adapters, and an encoder of pictures.
#pragma once

#include "models.h"

namespace addon {

inline napi_value load_adapter(napi_env env, const Arguments& given) {
  const Value file = given[1];
  suri_adapter_options options{};
  options.size = sizeof options;
  options.kind = file["isVector"].flag() ? SURI_ADAPTER_CONTROL_VECTOR : SURI_ADAPTER_LORA;
  options.first_layer = static_cast<int32_t>(file["firstLayer"].number());
  options.last_layer = static_cast<int32_t>(file["lastLayer"].number());
  return in_background(
      env, [engine = given[0].held<suri_engine>(), path = file["path"].text(), options]() -> Answer {
        auto adapter = make<suri_adapter>(suri_engine_load_adapter, engine.get(), path.c_str(), &options);
        return [adapter](napi_env env) { return wrap(env, adapter); };
      });
}

inline napi_value adapter_id(napi_env env, const Arguments& given) {
  return to_js(env, suri_adapter_id(given[0].held<suri_adapter>().get()));
}

inline napi_value set_adapters(napi_env env, const Arguments& given) {
  std::vector<std::shared_ptr<suri_adapter>> held;
  std::vector<suri_adapter_use> uses;
  for (const Value& use : given[1].items()) {
    held.push_back(use["handle"].held<suri_adapter>());
    uses.push_back({held.back().get(), static_cast<float>(use["scale"].number())});
  }
  return in_background(env, [engine = given[0].held<suri_engine>(), held, uses]() -> Answer {
    check(suri_engine_set_adapters(engine.get(), uses.data(), uses.size()));
    return nullptr;
  });
}

inline napi_value set_projector(napi_env env, const Arguments& given) {
  suri_projector_options options{};
  options.size = sizeof options;
  if (const Value settings = given[2]; !settings.is_missing()) {
    options.image_min_tokens = static_cast<int32_t>(settings["least"].number());
    options.image_max_tokens = static_cast<int32_t>(settings["most"].number());
    options.on_cpu = settings["onCpu"].flag();
  }
  return in_background(
      env, [engine = given[0].held<suri_engine>(), path = given[1].optional_text(), options]() -> Answer {
        check(suri_engine_load_projector(engine.get(), or_null(path), &options));
        return nullptr;
      });
}

}  // namespace addon
