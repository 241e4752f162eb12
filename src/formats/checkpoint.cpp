#include "formats/checkpoint.h"

#include <filesystem>

#include "base/error.h"
#include "formats/folder_checkpoint.h"
#include "formats/gguf_checkpoint.h"

namespace suri {

const Tensor* Checkpoint::find(std::string_view name) const {
  const auto found = index_.find(name);
  return found == index_.end() ? nullptr : &tensors_[found->second];
}

std::vector<std::string> Checkpoint::names_with(std::string_view prefix) const {
  std::vector<std::string> names;
  for (auto entry = index_.lower_bound(prefix); entry != index_.end() && entry->first.starts_with(prefix);
       ++entry)
    names.push_back(entry->first);
  return names;
}

const Tensor& Checkpoint::get(std::string_view name) const {
  if (const Tensor* tensor = find(name)) return *tensor;
  throw FormatError("{}: tensor {} is missing{}", path, quote(name),
                    tensors_.empty() ? "; there are no weights here at all" : "");
}

void Checkpoint::add(Tensor tensor) {
  if (!index_.try_emplace(tensor.name, tensors_.size()).second) {
    throw FormatError("{}: tensor {} appears twice", path, quote(tensor.name));
  }
  tensors_.push_back(std::move(tensor));
}

void Checkpoint::add_file(std::string file, std::vector<Tensor> file_tensors) {
  files.push_back(std::move(file));
  for (Tensor& tensor : file_tensors) add(std::move(tensor));
}

Checkpoint open_checkpoint(const std::string& path) {
  std::error_code error;
  if (std::filesystem::is_directory(path, error)) return open_folder(path, "");
  if (error) throw IoError("{}: cannot open: {}", path, error.message());

  // Links are not followed: the Hugging Face cache keeps the real files elsewhere, under other names.
  const std::filesystem::path file(path);
  const std::string name = file.filename();
  const std::string folder = file.has_parent_path() ? file.parent_path().string() : ".";
  if (name.ends_with(".safetensors")) return open_folder(folder, name);
  if (name == kConfigFile || name == kWeightIndexFile) return open_folder(folder, "");
  return open_gguf(path);
}

Checkpoint open_checkpoint(const std::string& path, std::span<const std::string> overrides) {
  Checkpoint checkpoint = open_checkpoint(path);
  for (const std::string& assignment : overrides) {
    if (checkpoint.format == CheckpointFormat::kGguf || assignment.starts_with("general.sampling."))
      checkpoint.metadata.apply_override(assignment);
  }
  return checkpoint;
}

}  // namespace suri
