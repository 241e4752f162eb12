#include "loading.h"

#include <algorithm>
#include <string>
#include <vector>

#include "handles.h"

namespace suri_react_native {
namespace {

struct Properties {
  jsi::Runtime& runtime;
  const jsi::Object& object;

  jsi::Value at(const char* name) const { return object.getProperty(runtime, name); }
  std::string text(const char* name) const { return at(name).asString(runtime).utf8(runtime); }
  bool flag(const char* name) const { return at(name).asBool(); }
  float real(const char* name) const { return static_cast<float>(at(name).asNumber()); }
  int32_t count(const char* name) const { return static_cast<int32_t>(at(name).asNumber()); }
};

struct AdapterFile {
  std::string path;
  float scale = 1;
  suri_adapter_options options{};
};

std::vector<AdapterFile> read_adapters(const Properties& given) {
  const jsi::Array list = given.at("adapters").asObject(given.runtime).asArray(given.runtime);
  std::vector<AdapterFile> files(list.size(given.runtime));
  for (size_t index = 0; index < files.size(); ++index) {
    const jsi::Object item = list.getValueAtIndex(given.runtime, index).asObject(given.runtime);
    const Properties file{given.runtime, item};
    files[index] = {file.text("path"), file.real("scale")};
    suri_adapter_options& options = files[index].options;
    options.size = sizeof options;
    options.kind = file.flag("isVector") ? SURI_ADAPTER_CONTROL_VECTOR : SURI_ADAPTER_LORA;
    options.first_layer = file.count("firstLayer");
    options.last_layer = file.count("lastLayer");
  }
  return files;
}

// The engine keeps its defaults alive, and numbers each kind in this order.
void apply_adapters(suri_engine* engine, const std::vector<AdapterFile>& files) {
  std::vector<std::shared_ptr<suri_adapter>> held;
  std::vector<suri_adapter_use> uses;
  for (const auto& [path, scale, options] : files) {
    held.push_back(make<suri_adapter>(suri_engine_load_adapter, engine, path.c_str(), &options));
    uses.push_back({held.back().get(), scale});
  }
  check(suri_engine_set_adapters(engine, uses.data(), uses.size()));
}

// All but the texts and the callback's data, which must live as long as the job.
suri_load_options read_load_options(const Properties& given) {
  suri_load_options load{};
  load.size = sizeof load;
  load.context = given.count("context");
  load.step_tokens = given.count("stepTokens");
  load.threads = given.count("threads");
  load.rope_base = given.real("ropeBase");
  load.rope_factor = given.real("ropeFactor");
  load.yarn_extrapolation = given.real("yarnExtrapolation");
  load.yarn_attention = given.real("yarnAttention");
  load.yarn_beta_fast = given.real("yarnBetaFast");
  load.yarn_beta_slow = given.real("yarnBetaSlow");
  load.no_mmap = given.flag("noMmap");
  load.lock = given.flag("lock");
  load.draft_max = given.count("draftMax");
  load.draft_min = given.count("draftMin");
  load.draft_p_min = given.real("draftProbability");
  load.no_projector = given.text("projector").empty();  // a folder's own would take a phone's memory unasked
  load.image_min_tokens = given.count("imageMinTokens");
  load.image_max_tokens = given.count("imageMaxTokens");
  load.max_gpu_layers = std::max(given.count("gpuLayers"), 0);
  load.no_gpu_layers = given.count("gpuLayers") == 0;
  load.any_image_file = true;
  load.on_progress = [](float, void* data) { return !static_cast<Dispatcher*>(data)->is_closed(); };
  return load;
}

const char* unless_empty(const std::string& text) { return text.empty() ? nullptr : text.c_str(); }

}  // namespace

std::function<Outcome()> load_job(jsi::Runtime& runtime, const jsi::Object& options,
                                  std::shared_ptr<Dispatcher> dispatcher) {
  const Properties given{runtime, options};
  return [load = read_load_options(given), path = given.text("path"),
          chat_template = given.text("chatTemplate"), projector = given.text("projector"),
          speculation = given.text("speculation"), draft_model = given.text("draftModel"),
          adapters = read_adapters(given), tokenizer_only = given.flag("tokenizerOnly"),
          weights = given.flag("weights"), plans = given.flag("plans"), devices = given.text("devices"),
          dispatcher = std::move(dispatcher)]() mutable {
    suri_model_options open{};
    open.size = sizeof open;
    open.chat_template = unless_empty(chat_template);
    open.tokenizer_only = tokenizer_only;
    load.projector = unless_empty(projector);
    load.speculation = unless_empty(speculation);
    load.draft_model = unless_empty(draft_model);
    load.devices = unless_empty(devices);
    load.progress_data = dispatcher.get();

    auto model = std::make_shared<Model>();
    model->file = make<suri_model>(suri_model_open, path.c_str(), &open);
    if (plans) model->plan = make<suri_buffer>(suri_plan, model->file.get(), &load);
    if (!weights) return model;
    model->engine = make<suri_engine>(suri_engine_create, model->file.get(), &load);
    apply_adapters(model->engine.get(), adapters);
    return model;
  };
}

}  // namespace suri_react_native
