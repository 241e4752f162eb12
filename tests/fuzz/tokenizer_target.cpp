// The body is a tokenizer.json or a GGUF header, and the label a text to encode.

#include <nlohmann/json.hpp>

#include "base/json.h"
#include "formats/gguf_layout.h"
#include "fuzz/exercises.h"
#include "fuzz/target.h"
#include "support/files.h"

namespace suri::fuzz {
namespace {

MetaValue meta_value_of(const Json& value) {
  if (value.is_boolean()) return value.get<bool>();
  if (value.is_number()) return value.get<int64_t>();
  if (value.is_string()) return value.get<std::string>();
  if (value.at(0).is_string()) return value.get<std::vector<std::string>>();
  if (value.at(0).is_number_float()) return value.get<std::vector<double>>();
  return value.get<std::vector<int64_t>>();
}

Inputs tokenizer_seeds() {
  const Json cases = read_json_file(testing::fixture("text/tokenizers.json"));
  Inputs seeds;
  const auto add = [&](const std::string& body) { seeds.push_back(labelled("Hello, Wörld 42!", body)); };
  for (const Json& sample : cases["folders"]) {
    Json tokenizer = cases["bases"][sample["base"].get<std::string>()];
    for (const auto& [key, value] : sample["changes"].items()) {
      key == "model" ? tokenizer[key].update(value) : void(tokenizer[key] = value);
    }
    add(tokenizer.dump());
  }
  for (const Json& sample : cases["gguf"]) {
    GgufKeys keys;
    for (const auto& [key, value] : sample["keys"].items()) {
      if (!value.empty()) keys.set("tokenizer.ggml." + key, meta_value_of(value));
    }
    for (const char* kind : {"llama", "t5", "bert", "rwkv", "plamo2", "gemma4"}) {
      keys.set("tokenizer.ggml.model", std::string(kind));
      add(lay_out_gguf("seed.gguf", keys, {}, {})[0].header);
    }
  }
  GgufKeys keys = read_gguf_keys(testing::fixture("models/qwen2.gguf"));
  keys.erase_starting("qwen2.");
  for (const char* split : {"default", "qwen2", "llama-bpe", "gpt-4o", "tekken", "deepseek-v3"}) {
    keys.set("tokenizer.ggml.pre", std::string(split));
    add(lay_out_gguf("seed.gguf", keys, {}, {})[0].header);
  }
  return seeds;
}

void run_tokenizer(const Sample& sample) {
  Checkpoint checkpoint;
  if (sample.body.starts_with("GGUF")) {
    checkpoint = open_checkpoint(write_scratch_file("tokenizer.gguf", sample.body));
  } else {
    checkpoint.format = CheckpointFormat::kHuggingFace;
    checkpoint.path = std::filesystem::path(write_scratch_file("tokenizer.json", sample.body)).parent_path();
  }
  exercise_tokenizer(Tokenizer(checkpoint), sample.label);
}

}  // namespace

const Target kTokenizerTarget = {"tokenizer", tokenizer_seeds, run_tokenizer};

}  // namespace suri::fuzz
