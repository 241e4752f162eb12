#include "capi/support.h"

namespace capi_test {
namespace {

class CGpu : public testing::Test {
 protected:
  void SetUp() override {
    const Value devices = value_of(api::list_devices())["devices"];
    if (devices.empty() || !devices[0]["refusal"].is_null()) GTEST_SKIP() << "there is no usable Vulkan0";
    device_ = devices[0];
  }

  static Value plan(suri_load_options options, const std::string& path = model_path("llama")) {
    options.devices = "Vulkan0";
    return value_of(api::Model(path).plan(options));
  }

  static int64_t on_gpu(const Value& facts, const char* part) {
    return facts.at("gpus").at(0)["bytes"][part];
  }

  Value device_;
};

TEST_F(CGpu, ZeroedAndOlderOptionsAreTheDefault) {
  EXPECT_EQ(device_["name"], "Vulkan0");
  EXPECT_GE(device_["memory"], device_["free_memory"]);
  const api::Model model(model_path("llama"));
  const Value usual = value_of(model.plan());
  if (device_["kind"] == "software") {
    for (const Value& gpu : usual["gpus"]) EXPECT_NE(gpu["name"], "Vulkan0");
  }
  const suri_load_options older{.size = offsetof(suri_load_options, devices), .devices = "not read"};
  EXPECT_EQ(value_of(api::detail::list<std::string>(suri_plan, model.get(), &older))["gpu_layers"],
            usual["gpu_layers"]);
}

TEST_F(CGpu, OptionsMoveLayersAndTensors) {
  const Value whole = plan({});
  EXPECT_EQ(whole["gpu_layers"], plan({.max_gpu_layers = 99})["gpu_layers"]);
  EXPECT_GT(whole["gpu_layers"], 2);
  EXPECT_EQ(plan({.max_gpu_layers = 2})["gpu_layers"], 2);
  EXPECT_EQ(plan({.no_gpu_layers = true})["gpus"], Value::array());
  EXPECT_EQ(plan({.gpu_spare_bytes = INT64_MAX})["gpu_layers"], 0);
  EXPECT_GT(plan({.gpu_spare_bytes = -1})["gpus"][0]["room"], whole["gpus"][0]["room"]);

  const char* const away[] = {"ffn_down=CPU"};
  EXPECT_LT(on_gpu(plan({.tensor_overrides = away, .tensor_override_count = 1}), "weights"),
            on_gpu(whole, "weights"));
  const std::string experts = model_path("mixtral");
  EXPECT_LT(on_gpu(plan({.cpu_expert_layers = 1}, experts), "weights"), on_gpu(plan({}, experts), "weights"));

  const std::string draft = model_path("llama");
  EXPECT_GT(on_gpu(plan({.draft_model = draft.c_str()}), "others"), 0);
  EXPECT_EQ(on_gpu(plan({.draft_model = draft.c_str(), .draft_on_cpu = true}), "others"), 0);
  const std::string seeing = suri::testing::fixture("vision/smolvlm");
  EXPECT_GT(on_gpu(plan({}, seeing), "others"), 0);
  EXPECT_EQ(on_gpu(plan({.projector_on_cpu = true}, seeing), "others"), 0);

  const float shares[] = {1, 1};
  expect_status(SURI_ERROR_ARGUMENT, "2 shares for 1",
                [&] { plan({.tensor_split = shares, .tensor_split_count = 2}); });
}

TEST_F(CGpu, AnEngineRunsWhereItSays) {
  const api::Model model(model_path("llama"));
  const api::Engine split(model, {.threads = 1, .devices = "Vulkan0", .max_gpu_layers = 2});
  const Value facts = value_of(split.info());
  EXPECT_EQ(facts["gpus"][0]["name"], "Vulkan0");
  EXPECT_EQ(facts["gpu_layers"], 2);
  const std::string request = request_with({{"temperature", 0}, {"max_tokens", 4}});
  EXPECT_EQ(split.generate(request).result().tokens(),
            api::Engine(model, {.threads = 1, .devices = "none"}).generate(request).result().tokens());
}

TEST_F(CGpu, ALateProjectorCanStayOnTheCpu) {
  const std::string path = suri::testing::fixture("vision/smolvlm");
  suri_load_options options{.threads = 1, .any_image_file = true, .devices = "Vulkan0", .max_gpu_layers = 1};
  const api::Engine late(api::Model(path), options);
  late.load_projector(path, {.on_cpu = true});
  options.projector_on_cpu = true;
  const api::Engine early(api::Model(path), options);
  const std::string request = request_with({{"prompt", "<__media__>"},
                                            {"images", {suri::testing::fixture("vision/wide.png")}},
                                            {"n_probs", 3},
                                            {"max_tokens", 1}});
  EXPECT_EQ(value_of(late.generate(request).result().json()).at("logprobs"),
            value_of(early.generate(request).result().json()).at("logprobs"));
}

TEST(CGpuOptions, BadOnesAreRefusedWithoutAGpuToo) {
  const api::Model model(model_path("llama"));
  const Value none = value_of(model.plan({.devices = "none"}));
  EXPECT_EQ(none["gpu_layers"], 0);
  EXPECT_EQ(none["bytes"]["host"], none["bytes"]["total"]);
  const float shares[] = {-1};
  const char* const overrides[] = {nullptr};
  const std::pair<suri_load_options, const char*> cases[] = {
      {{.devices = "CUDA0"}, "unknown device 'CUDA0'"},
      {{.devices = "Vulkan0,"}, "empty name"},
      {{.devices = ""}, "empty name"},
      {{.max_gpu_layers = -1}, "max_gpu_layers"},
      {{.cpu_expert_layers = -1}, "cpu_expert_layers"},
      {{.tensor_split_count = 1}, "tensor_split"},
      {{.tensor_split = shares, .tensor_split_count = 1}, "tensor_split"},
      {{.tensor_overrides = overrides, .tensor_override_count = 1}, "tensor_overrides"}};
  for (const auto& bad : cases)
    expect_status(SURI_ERROR_ARGUMENT, bad.second, [&] { model.plan(bad.first); });
}

}  // namespace
}  // namespace capi_test
