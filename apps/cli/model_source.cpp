#include "cli/model_source.h"

#include "base/error.h"
#include "cli/progress_bar.h"
#include "download/download.h"

namespace suri::cli {
namespace {

std::string fetch_from_hub(const ModelSource& source, decltype(download::fetch_model)* fetch) {
  download::ModelRequest request = download::parse_model_request(source.repository);
  request.file = source.file;
  download::HubSettings settings = download::settings_from(download::process_environment);
  if (!source.token.empty()) settings.token = source.token;
  settings.offline |= source.offline;
  ProgressBar progress;
  return fetch(request, settings, progress);
}

}  // namespace

std::string ModelSource::download() const { return fetch_from_hub(*this, download::fetch_model); }
std::string ModelSource::download_projector() const {
  return fetch_from_hub(*this, download::fetch_projector);
}

void ModelSource::add_flags(Flags& flags) {
  flags.add("-m,--model", path, "PATH", "a GGUF file or a Hugging Face folder");
  flags.add("-hf,-hfr,--hf-repo", repository, "OWNER/NAME[:QUANT]",
            "download from Hugging Face, unless it is cached (QUANT: Q4_K_M)");
  add_hub_flags(flags);
  flags.add("--override-kv", overrides, "KEY=TYPE:VALUE",
            "replace a GGUF key; TYPE is int, float, bool or str (repeatable)");
}

void ModelSource::add_hub_flags(Flags& flags) {
  flags.add("-hff,--hf-file", file, "FILE", "the repository's GGUF file, in place of QUANT");
  flags.add("-hft,--hf-token", token, "TOKEN", "for private and gated repositories (default: HF_TOKEN)");
  flags.add_switch("--offline", offline, "use only what is cached");
}

std::string ModelSource::name() const {
  if (path.empty()) return repository;
  const std::string trimmed = path.substr(0, path.find_last_not_of('/') + 1);
  return trimmed.substr(trimmed.rfind('/') + 1);
}

Checkpoint ModelSource::open() const {
  if (!file.empty() && repository.empty()) throw ArgumentError("--hf-file needs -hf OWNER/NAME");
  if (!given()) throw ArgumentError("no model given; use -m PATH or -hf OWNER/NAME");
  if (!path.empty() && !repository.empty())
    throw ArgumentError("-m and -hf each name a model; give only one");
  return open_checkpoint(path.empty() ? download() : path, overrides);
}

}  // namespace suri::cli
