#include "loading.h"

#include <string>

#include "handles.h"

namespace suri_react_native {

std::function<Outcome()> load_job(jsi::Runtime& runtime, const jsi::Object& options,
                                  std::shared_ptr<Dispatcher> dispatcher) {
  const auto text = [&](const char* name) {
    return options.getProperty(runtime, name).asString(runtime).utf8(runtime);
  };
  const auto flag = [&](const char* name) { return options.getProperty(runtime, name).asBool(); };
  const auto real = [&](const char* name) {
    return static_cast<float>(options.getProperty(runtime, name).asNumber());
  };
  const auto count = [&](const char* name) {
    return static_cast<int32_t>(options.getProperty(runtime, name).asNumber());
  };

  suri_load_options load{};
  load.size = sizeof load;
  load.context = count("context");
  load.step_tokens = count("stepTokens");
  load.threads = count("threads");
  load.rope_base = real("ropeBase");
  load.rope_factor = real("ropeFactor");
  load.yarn_extrapolation = real("yarnExtrapolation");
  load.yarn_attention = real("yarnAttention");
  load.yarn_beta_fast = real("yarnBetaFast");
  load.yarn_beta_slow = real("yarnBetaSlow");
  load.no_mmap = flag("noMmap");
  load.lock = flag("lock");
  load.on_progress = [](float, void* data) { return !static_cast<Dispatcher*>(data)->is_closed(); };

  return [load, path = text("path"), chat_template = text("chatTemplate"),
          tokenizer_only = flag("tokenizerOnly"), weights = flag("weights"),
          dispatcher = std::move(dispatcher)]() mutable {
    suri_model_options open{};
    open.size = sizeof open;
    open.chat_template = chat_template.empty() ? nullptr : chat_template.c_str();
    open.tokenizer_only = tokenizer_only;
    load.progress_data = dispatcher.get();

    auto model = std::make_shared<Model>();
    model->file = make<suri_model>(suri_model_open, path.c_str(), &open);
    if (weights) model->engine = make<suri_engine>(suri_engine_create, model->file.get(), &load);
    return model;
  };
}

}  // namespace suri_react_native
