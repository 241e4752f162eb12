// Models, adapters and projectors, as GGUF files and as folders, through to a step.

#include <cstring>
#include <map>

#include "base/hash.h"
#include "base/text_file.h"
#include "chat/chat_template.h"
#include "formats/gguf_layout.h"
#include "fuzz/exercises.h"
#include "fuzz/gguf_parts.h"
#include "fuzz/target.h"
#include "support/files.h"
#include "support/gguf_builder.h"
#include "tools/convert.h"

namespace suri::fuzz {
namespace {

using std::filesystem::path;
using testing::fixture;

uint64_t choice_for(const Sample& sample) { return hash_bytes(sample.body.data(), sample.body.size()); }

std::string header_of(const GgufContent& content) {
  GgufShard shard = lay_out_gguf("seed.gguf", content.keys, content.tensors, {})[0];
  shard.header.resize(round_up(shard.header.size(), shard.alignment));
  return shard.header;
}

// Those of the folder, or of the model that an adapter's fixture is named after.
std::string model_for(const path& folder) {
  if (folder.parent_path() != "adapters") return folder;
  const std::string name = folder.stem().string().starts_with("llama-") ? "llama" : folder.stem();
  return (exists(fixture("models/" + name)) ? "models/" : "families/") + name;
}

// The label is empty for a model, and otherwise names the model that the file is for.
Inputs gguf_seeds() {
  Inputs seeds;
  const auto add_file = [&](std::string_view label, const std::string& file) {
    const auto parts = GgufParts::split(read_file(fixture(file)));
    if (parts) seeds.push_back(labelled(label, parts->join()));
  };
  for (const char* folder : {"models", "families", "drafting", "vision"}) {
    for (const std::string& file : fixtures_ending(folder, ".gguf")) add_file("", file);
    for (const path config : fixtures_ending(folder, "/config.json")) {
      const Checkpoint checkpoint = open_checkpoint(fixture(config.parent_path().native()));
      seeds.push_back(labelled("", header_of(convert_folder(checkpoint, {}))));
      if (config.native().starts_with("vision"))
        seeds.push_back(
            labelled(config.parent_path().native(), header_of(convert_projector(checkpoint, {}))));
    }
  }
  for (const char* file : {"llama.gguf", "llama-embedding.gguf", "control.gguf"})
    add_file("models/llama", std::string("adapters/") + file);
  return seeds;
}

void run_gguf(const Sample& sample) {
  const std::string file = write_scratch_file("model.gguf", with_weights(sample.body));
  const Checkpoint checkpoint = open_checkpoint(file);
  static const Inputs kProjected = fixtures_ending("vision", "/config.json");
  if (std::ranges::binary_search(kProjected, sample.label + "/config.json"))
    return exercise_projector(checkpoint, sample.label);
  if (sample.label == "models/llama")
    return exercise_adapter(file, sample.label, checkpoint.find("direction.1") != nullptr);
  read_gguf_keys(file);
  load_chat_template(checkpoint);
  exercise_model(checkpoint, choice_for(sample));
}

// The JSON at the start of a safetensors file, and the data behind it.
std::pair<std::string, std::string> split_safetensors(const std::string& bytes) {
  uint64_t length = 0;
  std::memcpy(&length, bytes.data(), sizeof length);
  return {bytes.substr(sizeof length, length), bytes.substr(sizeof length + length)};
}

// The label is the file of a fixture that the body replaces. Of safetensors, that is the header alone.
const std::map<std::string, std::string>& replaceable_files() {
  static const auto kFiles = [] {
    std::map<std::string, std::string> files;
    for (const char* folder : {"models", "families", "drafting", "vision", "adapters"}) {
      for (const std::string& file : fixtures_ending(folder, ".json")) {
        if (!file.ends_with("/tokenizer.json") && !file.ends_with("/drafts.json"))
          files[file] = read_file(fixture(file));
      }
      for (const std::string& file : fixtures_ending(folder, "model.safetensors"))
        files[file] = split_safetensors(read_file(fixture(file))).first;
    }
    files["models/bert/modules.json"] = R"([{"type": "sentence_transformers.models.Transformer", "path": ""},
        {"type": "sentence_transformers.models.Pooling", "path": "."}])";
    files["models/qwen2/special_tokens_map.json"] = R"({"bos_token": {"content": "<|im_start|>"}})";
    return files;
  }();
  return kFiles;
}

Inputs folder_seeds() {
  Inputs seeds;
  for (const auto& [file, bytes] : replaceable_files()) seeds.push_back(labelled(file, bytes));
  return seeds;
}

void run_folder(const Sample& sample) {
  if (!replaceable_files().contains(sample.label)) return;
  const path file = sample.label;
  const testing::TempFolder folder;
  for (const auto& entry : std::filesystem::directory_iterator(fixture(file.parent_path().native()))) {
    const path name = entry.path().filename();
    if (name != file.filename()) create_symlink(entry.path(), folder.path() / name);
  }
  std::string bytes = sample.body;
  if (file.extension() == ".safetensors" && bytes.starts_with('{'))
    bytes = testing::raw<uint64_t>(bytes.size()) + bytes +
            split_safetensors(read_file(fixture(sample.label))).second;
  folder.write(file.filename().native(), bytes);

  if (sample.label.starts_with("adapters/"))
    return exercise_adapter(folder.path(), model_for(file.parent_path()), false);
  const Checkpoint checkpoint = open_checkpoint(folder.path());
  if (file.filename() != "config.json" && file.extension() == ".json") {
    load_chat_template(checkpoint, true);
    exercise_tokenizer(Tokenizer(checkpoint), "");
  }
  if (sample.label.starts_with("vision/") && choice_for(sample) % 3 != 0)
    return exercise_projector(checkpoint, file.parent_path());
  exercise_model(checkpoint, choice_for(sample));
}

}  // namespace

const Target kGgufTarget = {"gguf", gguf_seeds, run_gguf};
const Target kFolderTarget = {"folder", folder_seeds, run_folder};

}  // namespace suri::fuzz
