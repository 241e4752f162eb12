#include "download/selection.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/error.h"
#include "base/text_file.h"
#include "download/gguf_names.h"

namespace suri::download {
namespace {

// Near four bits first, then upwards: more bits cost memory, and fewer cost quality.
constexpr std::array<std::string_view, 14> kDefaultQuants = {"Q4_K_M", "Q4_K",   "Q4_K_S", "Q4_0", "Q5_K_M",
                                                             "Q5_K",   "Q5_K_S", "Q6_K",   "Q8_0", "BF16",
                                                             "F16",    "FP16",   "F32",    "FP32"};

constexpr const char* kWeightsFile = "model.safetensors";
constexpr const char* kShardIndexFile = "model.safetensors.index.json";
constexpr std::array kFolderFiles = {"config.json",
                                     "generation_config.json",
                                     "tokenizer.json",
                                     "tokenizer_config.json",
                                     "added_tokens.json",
                                     "special_tokens_map.json",
                                     "tokenizer.model",
                                     "sentencepiece.bpe.model",
                                     "spiece.model",
                                     "vocab.txt",
                                     "vocab.json",
                                     "merges.txt",
                                     "chat_template.json",
                                     "chat_template.jinja",
                                     "modules.json",
                                     "sentence_bert_config.json",
                                     "1_Pooling/config.json",
                                     "preprocessor_config.json",
                                     "processor_config.json"};

// The tags of some GGUF files, for a message. A file without one goes by its name.
std::string describe_choices(const std::vector<std::string>& models) {
  constexpr size_t kMaxShown = 60;
  std::set<std::string> choices;
  for (const std::string& path : models) {
    const std::string quant = quant_of(path);
    choices.insert(quant.empty() ? quote(path) : quant);
  }
  std::string text;
  size_t shown = 0;
  for (const std::string& choice : choices) {
    if (shown++ == kMaxShown) return text + ", ...";
    text += (text.empty() ? "" : ", ") + choice;
  }
  return text;
}

std::string choose_gguf(const std::vector<std::string>& models, const ModelRequest& request) {
  std::vector<std::string> matches = models;
  if (!request.tag.empty())
    std::erase_if(matches, [&](const auto& path) { return !has_tag(path, request.tag); });
  if (matches.empty()) {
    throw ArgumentError("{}: no GGUF file has the tag {}; the choices are {}", request.repository,
                        quote(request.tag), describe_choices(models));
  }
  // Of two files of one type, the shorter name is the plain one, and not a variant or a copy in shards.
  return std::ranges::min(matches, {}, [](const std::string& path) {
    return std::pair(std::ranges::find(kDefaultQuants, quant_of(path)) - kDefaultQuants.begin(), path.size());
  });
}

Selection select_gguf(const Listing& listing, const std::string& path, const ModelRequest& request) {
  Selection selection{.paths = shards_of(path)};
  for (const std::string& shard : selection.paths) {
    if (!listing.contains(shard))
      throw FormatError("{}: the shard {} is missing", request.repository, quote(shard));
  }
  selection.gguf = selection.paths.front();
  return selection;
}

Selection select_folder(const Listing& listing, const ModelRequest& request) {
  const bool is_whole = listing.contains(kWeightsFile);
  if (!is_whole && !listing.contains(kShardIndexFile)) {
    throw UnsupportedError("{}: the repository has no GGUF model, {} or {}", request.repository, kWeightsFile,
                           kShardIndexFile);
  }
  if (!request.tag.empty()) {
    throw ArgumentError(
        "{}: the tag {} picks a GGUF file, but the repository has safetensors; leave the tag out and "
        "quantize while loading with --quant",
        request.repository, quote(request.tag));
  }
  if (!listing.contains("config.json"))
    throw FormatError("{}: the repository has no config.json", request.repository);

  Selection selection{.shard_index = is_whole ? "" : kShardIndexFile};
  for (const auto& [path, file] : listing) {
    const bool is_template = path.starts_with("additional_chat_templates/") && path.ends_with(".jinja");
    if (is_template || std::ranges::find(kFolderFiles, path) != kFolderFiles.end())
      selection.paths.push_back(path);
  }
  selection.paths.emplace_back(is_whole ? kWeightsFile : kShardIndexFile);
  return selection;
}

}  // namespace

Selection select_model(const Listing& listing, const ModelRequest& request) {
  if (!request.file.empty()) {
    if (!is_gguf(request.file)) throw ArgumentError("--hf-file: {} is not a GGUF file", quote(request.file));
    if (!listing.contains(request.file)) {
      throw ArgumentError("{}: the repository has no file {}", request.repository, quote(request.file));
    }
    return select_gguf(listing, request.file, request);
  }
  std::vector<std::string> models;
  for (const auto& [path, file] : listing) {
    if (is_gguf_model(path)) models.push_back(path);
  }
  if (models.empty()) return select_folder(listing, request);
  return select_gguf(listing, choose_gguf(models, request), request);
}

std::string select_projector(const Listing& listing, const ModelRequest& request) {
  std::vector<std::string> found;
  for (const auto& [path, file] : listing) {
    if (is_gguf_projector(path)) found.push_back(path);
  }
  const std::string model = found.empty() ? "" : select_model(listing, request).gguf;
  if (model.empty()) return {};
  // An encoder is small, and loses more than a language model does by being quantized.
  constexpr std::string_view kTypes[] = {"F16", "FP16", "BF16", "Q8_0", "F32", "FP32"};
  const auto folder_of = [](const std::string& path) { return path.substr(0, path.rfind('/') + 1); };
  return std::ranges::min(found, {}, [&](const std::string& path) {
    return std::tuple(folder_of(path) != folder_of(model), !folder_of(path).empty(),
                      std::ranges::find(kTypes, quant_of(path)) - std::begin(kTypes), path.size());
  });
}

void add_indexed_shards(Selection& selection, const std::string& index_file, const Listing& listing,
                        const ModelRequest& request) {
  for (std::string& shard : parse_shard_index(read_text_file(index_file), index_file)) {
    if (!listing.contains(shard)) {
      throw FormatError("{}: the shard {} that {} names is missing", request.repository, quote(shard),
                        selection.shard_index);
    }
    selection.paths.push_back(std::move(shard));
  }
}

bool is_first_choice(const std::string& gguf, const ModelRequest& request) {
  return !request.tag.empty() || !request.file.empty() || quant_of(gguf) == kDefaultQuants.front();
}

}  // namespace suri::download
