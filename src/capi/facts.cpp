// What the machine, a file and a model are.
#include <nlohmann/json.hpp>

#include "base/machine.h"
#include "capi/model.h"
#include "chat/replies/tool_formats.h"
#include "engine/infill_prompt.h"
#include "engine/plan.h"
#include "formats/gguf_file.h"
#include "tools/convert.h"

using namespace suri;
using namespace suri::capi;

namespace {

template <class T>
Json value_or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

Json describe_keys(const Metadata& metadata) {
  constexpr std::string_view kLong[] = {"tokenizer.ggml.tokens", "tokenizer.ggml.token_type",
                                        "tokenizer.ggml.scores", "tokenizer.ggml.merges",
                                        "tokenizer.ggml.precompiled_charsmap"};
  Json keys = Json::object();
  for (const auto& [key, value] : metadata.entries()) {
    if (std::ranges::find(kLong, key) != std::end(kLong)) continue;
    // The keys are distinct, and a search for each would be quadratic.
    keys.get_ref<Json::object_t&>().emplace_back(
        key, std::visit([](const auto& held) { return Json(held); }, value));
  }
  return keys;
}

Json describe_rope(const Model& model, const Checkpoint& checkpoint) {
  const char* style = "none";
  for (const auto& [id, pass] : model.program.passes) {
    for (const Node& node : pass.nodes) {
      if (const auto* rope = std::get_if<op::Rope>(&node.op))
        style = rope->style == RopeStyle::kPairs ? "pairs" : "halves";
    }
  }
  const auto factor_in = [&](const Metadata& keys) {
    const double factor = keys.get(model.architecture + ".rope.scaling.factor",
                                   keys.get(model.architecture + ".rope.scale_linear", 1.0));
    return factor > 0 ? factor : 1;
  };
  const bool is_gguf = checkpoint.format == CheckpointFormat::kGguf;
  return {
      {"style", style},
      {"factor", is_gguf ? factor_in(checkpoint.metadata) : factor_in(import_folder(checkpoint).metadata)}};
}

Json describe_outline(const Model& model, const Checkpoint& checkpoint) {
  const auto& passes = model.program.passes;
  const auto hidden = passes.find(PassId::kHidden);
  const auto parameters = static_cast<double>(model.parameters);
  const std::string size =
      parameters < 1e9 ? fmt::format("{:.3g}M", parameters / 1e6) : fmt::format("{:.1f}B", parameters / 1e9);
  const std::string_view type = type_info(prevailing_type(model.program.weights)).name;
  return {{"architecture", model.architecture},
          {"description", fmt::format("{} {} {}", model.architecture, size, type)},
          {"weight_type", type},
          {"parameters", model.parameters},
          {"bytes", model.weight_bytes},
          {"width", hidden == passes.end() ? Json() : Json(hidden->second.output_width())},
          {"trained_context", model.trained_context},
          {"pooling", model.pooling ? Json(pooling_name(*model.pooling)) : Json()},
          {"generates", model.generates()},
          {"embeds", hidden != passes.end()},
          {"reranks", passes.contains(PassId::kScore)},
          {"rope", describe_rope(model, checkpoint)}};
}

Json describe_without_weights(const Metadata& keys) {
  const auto architecture = keys.find<std::string>("general.architecture");
  const auto count = [&](const char* key) {
    return value_or_null(keys.find<int64_t>(architecture.value_or("") + key));
  };
  return {{"architecture", value_or_null(architecture)},
          {"description", architecture.value_or("tokenizer")},
          {"weight_type", nullptr},
          {"parameters", 0},
          {"bytes", 0},
          {"width", count(".embedding_length")},
          {"trained_context", count(".context_length")},
          {"pooling", nullptr},
          {"generates", false},
          {"embeds", false},
          {"reranks", false},
          {"rope", {{"style", "none"}, {"factor", 1.0}}}};
}

// The file's own, or else one with a usual spelling.
std::optional<Token> find_end_of_turn(const Metadata& keys, const Tokenizer& tokenizer) {
  if (const auto token = keys.find<int>("tokenizer.ggml.eot_token_id")) return token;
  for (const char* spelling : {"<|eot_id|>", "<|im_end|>", "<|end|>", "<end_of_turn>", "<EOT>", "▁<EOT>"}) {
    if (const auto token = tokenizer.find(spelling)) return token;
  }
  return std::nullopt;
}

Json describe_special_tokens(const Checkpoint& checkpoint, const Tokenizer& tokenizer) {
  const InfillPrompt infill(checkpoint, tokenizer);
  const std::vector<Token> line = tokenizer.encode("\n", {.add_special = false});
  return {{"bos", value_or_null(tokenizer.bos())},
          {"eos", value_or_null(tokenizer.eos())},
          {"eot", value_or_null(find_end_of_turn(checkpoint.metadata, tokenizer))},
          {"newline", !line.empty() && tokenizer.piece(line.back()) == "\n" ? Json(line.back()) : Json()},
          {"fill_prefix", value_or_null(infill.prefix())},
          {"fill_middle", value_or_null(infill.middle())},
          {"fill_suffix", value_or_null(infill.suffix())}};
}

Json describe_format(const ChatFormat* format) {
  if (format == nullptr) return nullptr;
  const TemplateAbilities& can = format->abilities();
  return {{"source", format->chat_template().source()},
          {"tool_format", format->tool_format().name},
          {"tools", can.lists_tools},
          {"tool_calls", can.calls},
          {"tool_results", can.results},
          {"parallel_tool_calls", can.parallel_calls},
          {"system_role", can.first_system}};
}

}  // namespace

suri_status suri_system_info(suri_buffer** out) {
  return produce(out, [] {
    return json_buffer({{"version", SURI_VERSION},
                        {"backend", make_backend({})->name()},
                        {"processor", processor_name()},
                        {"threads", default_thread_count()},
                        {"memory", available_memory()}});
  });
}

suri_status suri_file_info(const char* path, suri_buffer** out) {
  return produce(out, [&] {
    const Checkpoint checkpoint = open_checkpoint(required_text(path, "path"));
    const bool is_gguf = checkpoint.format == CheckpointFormat::kGguf;
    int64_t parameters = 0;
    size_t bytes = 0;
    for (const Tensor& tensor : checkpoint.tensors()) {
      parameters += tensor.elements();
      bytes += tensor.bytes();
    }
    Json keys = describe_keys(checkpoint.metadata);
    Json info = {{"format", is_gguf ? "gguf" : "huggingface"},
                 {"architecture", keys.value(is_gguf ? "general.architecture" : "model_type", Json())},
                 {"parameters", parameters},
                 {"bytes", bytes},
                 {"tensors", checkpoint.tensors().size()}};
    if (is_gguf) {
      const GgufFile file = read_gguf_file(checkpoint.path);
      info.update(
          {{"version", file.version}, {"alignment", file.alignment}, {"data_offset", file.data_offset}});
    }
    info["metadata"] = std::move(keys);
    return json_buffer(info);
  });
}

suri_status suri_model_info(suri_model* model, suri_buffer** out) {
  return produce(out, [&] {
    const Checkpoint& checkpoint = required(model, "model").checkpoint;
    const Tokenizer& tokenizer = model->tokenizer;
    const ChatFormats& formats = model->formats;
    const bool adds_eos = tokenizer.encode("").size() >
                          tokenizer.encode("", {.add_special = false}).size() + tokenizer.adds_bos();
    Json info = model->outline ? describe_outline(*model->outline, checkpoint)
                               : describe_without_weights(checkpoint.metadata);
    info.update(
        {{"path", checkpoint.path},
         {"vocabulary", model->lexicon().size},
         {"tokenizer",
          {{"kind", checkpoint.metadata.get("tokenizer.ggml.model", std::string(tokenizer.kind()))},
           {"adds_bos", tokenizer.adds_bos()},
           {"adds_eos", adds_eos}}},
         {"tokens", describe_special_tokens(checkpoint, tokenizer)},
         {"chat_template", describe_format(formats.is_made_up() ? nullptr : formats.find(false))},
         {"tool_template", describe_format(formats.has_one_for_tools() ? formats.find(true) : nullptr)}});
    info["tokens"]["decoder_start"] = model->outline ? value_or_null(model->outline->decoder_start) : Json();
    return json_buffer(info);
  });
}
