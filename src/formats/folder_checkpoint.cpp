#include "formats/folder_checkpoint.h"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/error.h"
#include "base/folder.h"
#include "base/log.h"
#include "formats/config_json.h"
#include "formats/safetensors_file.h"

namespace suri {
namespace {

class Folder {
 public:
  explicit Folder(const std::string& path) : path_(path) {
    std::error_code error;
    for (const std::filesystem::path& entry : list_folder(path_, error)) {
      std::string name = entry.filename();
      if (!name.starts_with('.')) names_.push_back(std::move(name));  // such as macOS's ._model.safetensors
    }
    if (error) throw IoError("{}: cannot list the folder: {}", path, error.message());
  }

  std::string path() const { return path_; }
  std::string path_of(std::string_view name) const { return in_folder(path_, name); }
  bool has(std::string_view name) const { return std::ranges::find(names_, name) != names_.end(); }

  std::vector<std::string> ending_in(std::string_view suffix) const {
    std::vector<std::string> found;
    std::ranges::copy_if(names_, std::back_inserter(found),
                         [&](const auto& name) { return name.ends_with(suffix); });
    return found;
  }

 private:
  std::filesystem::path path_;
  std::vector<std::string> names_;
};

// In the order in which transformers looks, except that a file that the user pointed at is never passed over.
WeightIndex find_weights(const Folder& folder, const std::string& chosen) {
  constexpr std::string_view kSingleFile = "model.safetensors";
  if (chosen == kSingleFile || (chosen.empty() && folder.has(kSingleFile)))
    return {.shards = {std::string(kSingleFile)}};
  if (folder.has(kWeightIndexFile)) {
    WeightIndex index = read_weight_index(folder.path_of(kWeightIndexFile));
    if (chosen.empty() || std::ranges::binary_search(index.shards, chosen)) return index;
  }
  const std::vector<std::string> files =
      chosen.empty() ? folder.ending_in(".safetensors") : std::vector{chosen};
  if (!files.empty() && files[0].find("-of-0") != std::string::npos) {
    throw FormatError("{}: {} is a shard, but there is no {} that lists it", folder.path(), quote(files[0]),
                      kWeightIndexFile);
  }
  if (files.size() > 1) {
    throw ArgumentError("{}: holds {} safetensors files and no {}; give the path of one, such as {}",
                        folder.path(), files.size(), kWeightIndexFile, quote(files[0]));
  }
  return {.shards = files};
}

// A folder without weights opens only if it is a tokenizer's, like a GGUF file that holds just a vocabulary.
void require_tokenizer_only(const Folder& folder) {
  if (const auto files = folder.ending_in(".gguf"); !files.empty()) {
    throw ArgumentError("{}: is a folder of GGUF files; give the path of one, such as {}", folder.path(),
                        quote(files[0]));
  }
  for (const std::string_view suffix : {".bin", ".pth", ".pt"}) {
    for (const std::string& name : folder.ending_in(suffix)) {
      if (name == "training_args.bin") continue;
      throw UnsupportedError(
          "{}: the weights are in PyTorch's format ({}), which is not supported; get the model as "
          "safetensors or GGUF, or load it in transformers and call save_pretrained",
          folder.path(), quote(name));
    }
  }
  if (!folder.has("tokenizer.json")) {
    throw FormatError("{}: not a model folder: it has no model.safetensors, {} or .gguf file", folder.path(),
                      kWeightIndexFile);
  }
}

void add_weights(Checkpoint& checkpoint, const Folder& folder, const WeightIndex& index) {
  std::set<std::pair<dev_t, ino_t>> opened;  // spellings and links could have one file read without end
  for (size_t i = 0; i < index.shards.size(); ++i) {
    const std::string path = folder.path_of(index.shards[i]);
    if (std::error_code error; !index.tensors.empty() && !std::filesystem::exists(path, error) && !error) {
      throw IoError("{}: shard {} of {} is missing; {} lists it", path, i + 1, index.shards.size(),
                    kWeightIndexFile);
    }
    if (struct stat file{};
        stat(path.c_str(), &file) == 0 && !opened.emplace(file.st_dev, file.st_ino).second)
      throw FormatError("{}: {} lists this file under two names", path, kWeightIndexFile);
    checkpoint.add_file(path, read_safetensors_file(path));
  }
  // Only a warning: some published indexes list a tied output matrix that was never stored.
  const auto absent =
      std::ranges::find_if(index.tensors, [&](const auto& name) { return !checkpoint.find(name); });
  if (absent != index.tensors.end()) {
    log(LogLevel::kWarning, fmt::format("{}: lists tensor {}, which no shard holds",
                                        folder.path_of(kWeightIndexFile), quote(*absent)));
  }
}

}  // namespace

Checkpoint open_folder(const std::string& path, const std::string& chosen) {
  const Folder folder(path);
  Checkpoint checkpoint;
  checkpoint.format = CheckpointFormat::kHuggingFace;
  checkpoint.path = path;

  const WeightIndex index = find_weights(folder, chosen);
  if (index.shards.empty()) require_tokenizer_only(folder);
  add_weights(checkpoint, folder, index);

  if (!index.shards.empty() && !folder.has(kConfigFile)) {
    throw FormatError("{}: {} is missing; it belongs beside {}", path, kConfigFile, quote(index.shards[0]));
  }
  const auto read_if_present = [&](std::string_view name) {
    return folder.has(name) ? read_config_json(folder.path_of(name)) : Metadata(folder.path_of(name));
  };
  checkpoint.metadata = read_if_present(kConfigFile);
  checkpoint.generation = read_if_present("generation_config.json");
  return checkpoint;
}

}  // namespace suri
