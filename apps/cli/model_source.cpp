#include "cli/model_source.h"

#include "base/error.h"
#include "cli/progress_bar.h"
#include "download/download.h"

namespace suri::cli {

std::string ModelSource::download() const {
  download::ModelRequest request = download::parse_model_request(repository);
  request.file = file;
  download::HubSettings settings = download::settings_from(download::process_environment);
  if (!token.empty()) settings.token = token;
  settings.offline |= offline;
  ProgressBar progress;
  return download::fetch_model(request, settings, progress);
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
