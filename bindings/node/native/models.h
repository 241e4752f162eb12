// Facts, tokens and loading.
#pragma once

#include "threads.h"

namespace addon {

inline const char* or_null(const std::optional<std::string>& text) { return text ? text->c_str() : nullptr; }

inline Answer answer_with(std::shared_ptr<suri_buffer> text) {
  return [text = std::move(text)](napi_env env) { return to_js(env, text); };
}

inline napi_value version(napi_env env, const Arguments&) { return to_js(env, suri_version()); }

inline napi_value system_info(napi_env env, const Arguments&) {
  return to_js(env, make<suri_buffer>(suri_system_info));
}

inline napi_value list_devices(napi_env env, const Arguments&) {
  return in_background(env, [] { return answer_with(make<suri_buffer>(suri_list_devices)); });
}

inline napi_value list_devices_now(napi_env env, const Arguments&) {
  return to_js(env, make<suri_buffer>(suri_list_devices));
}

inline napi_value file_info(napi_env env, const Arguments& given) {
  return in_background(
      env, [path = given[0].text()] { return answer_with(make<suri_buffer>(suri_file_info, path.c_str())); });
}

// The work of opening a model, which gives the model with all its facts.
inline std::function<Answer()> opening(const Arguments& given) {
  return [path = given[0].text(), chat_template = given[1].optional_text(),
          tokenizer_only = given[2].flag()]() -> Answer {
    suri_model_options options{};
    options.size = sizeof options;
    options.chat_template = or_null(chat_template);
    options.tokenizer_only = tokenizer_only;
    auto model = make<suri_model>(suri_model_open, path.c_str(), &options);
    auto facts = make<suri_buffer>(suri_model_info, model.get());
    auto file = make<suri_buffer>(suri_file_info, path.c_str());
    return [model, facts, file](napi_env env) {
      napi_value opened = nullptr;
      check(napi_create_object(env, &opened));
      check(napi_set_named_property(env, opened, "model", wrap(env, model)));
      check(napi_set_named_property(env, opened, "facts", to_js(env, facts)));
      check(napi_set_named_property(env, opened, "file", to_js(env, file)));
      return opened;
    };
  };
}

inline napi_value open_model(napi_env env, const Arguments& given) {
  return in_background(env, opening(given));
}

inline napi_value open_model_now(napi_env env, const Arguments& given) { return opening(given)()(env); }

inline napi_value tokenize(napi_env env, const Arguments& given) {
  const auto flags = static_cast<uint32_t>(given[2].number());
  return in_background(env, [model = given[0].held<suri_model>(), text = given[1].text(), flags]() -> Answer {
    auto tokens = make<suri_buffer>(suri_tokenize, model.get(), text.data(), text.size(), flags);
    return [tokens](napi_env env) {
      return array_buffer(env, suri_buffer_data(tokens.get()), suri_buffer_size(tokens.get()));
    };
  });
}

inline napi_value detokenize(napi_env env, const Arguments& given) {
  return in_background(env, [model = given[0].held<suri_model>(), tokens = given[1].tokens()] {
    const uint32_t flags = SURI_DETOKENIZE_SHOW_CONTROL | SURI_DETOKENIZE_CONTINUES;
    return answer_with(make<suri_buffer>(suri_detokenize, model.get(), tokens.data(), tokens.size(), flags));
  });
}

// The bytes of the tokens, without those that end a generation.
inline napi_value spell(napi_env env, const Arguments& given) {
  const auto model = given[0].held<suri_model>();
  std::string bytes;
  for (const suri_token token : given[1].tokens()) {
    suri_token_info info{};
    info.size = sizeof info;
    check(suri_token_describe(model.get(), token, &info));
    if (!info.ends_generation) bytes.append(info.piece, info.piece_size);
  }
  return array_buffer(env, bytes.data(), bytes.size());
}

inline napi_value format_chat(napi_env env, const Arguments& given) {
  const auto model = given[0].held<suri_model>();
  return to_js(env, make<suri_buffer>(suri_format_chat, model.get(), given[1].text().c_str()));
}

// Closing the channel of the progress cancels the load.
inline napi_value create_engine(napi_env env, const Arguments& given) {
  const Value settings = given[1];
  suri_load_options options{};
  options.size = sizeof options;
  options.context = static_cast<int32_t>(settings["context"].number());
  options.parallel = static_cast<int32_t>(settings["parallel"].number());
  options.step_tokens = static_cast<int32_t>(settings["stepTokens"].number());
  options.threads = static_cast<int32_t>(settings["threads"].number());
  options.rope_base = static_cast<float>(settings["ropeBase"].number());
  options.rope_factor = static_cast<float>(settings["ropeFactor"].number());
  options.no_mmap = settings["noMmap"].flag();
  options.lock = settings["lock"].flag();
  options.interleave = settings["interleave"].flag();
  options.draft_max = static_cast<int32_t>(settings["draftMax"].number());
  options.draft_min = static_cast<int32_t>(settings["draftMin"].number());
  options.draft_p_min = static_cast<float>(settings["draftProbability"].number());
  options.any_image_file = settings["imageFolder"].is_missing();
  options.max_gpu_layers = static_cast<int32_t>(settings["maxGpuLayers"].number());
  options.no_gpu_layers = settings["noGpuLayers"].flag();
  options.cpu_expert_layers = static_cast<int32_t>(settings["cpuExpertLayers"].number());
  options.draft_on_cpu = settings["draftOnCpu"].flag();
  options.on_progress = [](float done, void* data) { return static_cast<Channel*>(data)->send(done); };

  using TextField = const char* suri_load_options::*;
  constexpr std::pair<TextField, const char*> kTexts[] = {
      {&suri_load_options::key_type, "keyType"},
      {&suri_load_options::value_type, "valueType"},
      {&suri_load_options::speculation, "speculation"},
      {&suri_load_options::draft_model, "draftModel"},
      {&suri_load_options::draft_key_type, "draftKeyType"},
      {&suri_load_options::draft_value_type, "draftValueType"},
      {&suri_load_options::image_folder, "imageFolder"},
      {&suri_load_options::devices, "devices"}};
  std::vector<std::pair<TextField, std::optional<std::string>>> texts;
  for (const auto& [field, name] : kTexts) texts.emplace_back(field, settings[name].optional_text());

  auto work = [model = given[0].held<suri_model>(), progress = given[2].held<Channel>(), options,
               texts]() mutable -> Answer {
    for (const auto& [field, text] : texts) options.*field = or_null(text);
    options.progress_data = progress.get();
    auto engine = make<suri_engine>(suri_engine_create, model.get(), &options);
    return [engine](napi_env env) { return wrap(env, engine); };
  };
  return in_background(env, std::move(work));
}

inline napi_value describe_prompt(napi_env env, const Arguments& given) {
  return in_background(env, [engine = given[0].held<suri_engine>(), request = given[1].text()] {
    return answer_with(make<suri_buffer>(suri_engine_tokenize, engine.get(), request.c_str()));
  });
}

inline napi_value engine_info(napi_env env, const Arguments& given) {
  return to_js(env, make<suri_buffer>(suri_engine_info, given[0].held<suri_engine>().get()));
}

inline napi_value close_engine(napi_env env, const Arguments& given) {
  return in_background(env, [engine = given[0].held<suri_engine>()]() -> Answer {
    suri_engine_close(engine.get());
    return nullptr;
  });
}

inline napi_value release(napi_env env, const Arguments& given) {
  return in_background(env, [last = std::move(given[0].slot())]() -> Answer { return nullptr; });
}

}  // namespace addon
