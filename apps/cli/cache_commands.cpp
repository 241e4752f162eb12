#include "base/error.h"
#include "cli/commands.h"
#include "cli/model_source.h"
#include "download/cache_contents.h"
#include "download/observer.h"
#include "download/settings.h"

namespace suri::cli {
namespace {

constexpr const char* kModelHint = "OWNER/NAME[:QUANT]";

std::filesystem::path cache_folder() { return download::settings_from(download::process_environment).cache; }

}  // namespace

int pull_command(const Arguments& arguments) {
  ModelSource source;
  Flags flags("pull", "Download a model from Hugging Face, unless it is cached, and print its path.");
  flags.add_positional(kModelHint, source.repository, "as for -hf");
  source.add_hub_flags(flags);
  bool with_projector = true;
  flags.add_switch("--no-mmproj", with_projector, "leave out a GGUF model's encoder of pictures", false);
  if (!flags.parse(arguments)) return 0;
  const std::string path = source.download();
  if (with_projector) source.download_projector();
  fmt::print("{}\n", path);
  return 0;
}

int list_command(const Arguments& arguments) {
  Flags flags("list", "List the models in the download cache, by the names that -hf and 'suri rm' take.");
  if (!flags.parse(arguments)) return 0;
  for (const download::CachedEntry& entry : download::list_cache(cache_folder())) {
    const std::string name = entry.repository + (entry.tag.empty() ? "" : ":" + entry.tag);
    fmt::print("{:60} {:>9}{}\n", name, download::format_bytes(entry.bytes),
               entry.file.empty() ? "" : "  " + quote(entry.file));
  }
  return 0;
}

int remove_command(const Arguments& arguments) {
  std::string model;
  std::string file;
  Flags flags("rm", "Remove a model from the download cache, which other programs may share.");
  flags.add_positional(kModelHint, model, "one GGUF model, or without QUANT, all of the repository's files");
  flags.add("-hff,--hf-file", file, "FILE", "the repository's GGUF file, in place of QUANT");
  if (!flags.parse(arguments)) return 0;
  if (model.ends_with(":latest")) throw ArgumentError("{} names no file; see 'suri list'", quote(model));
  download::ModelRequest request = download::parse_model_request(model);
  if (!file.empty() && model.find(':') != std::string::npos)
    throw ArgumentError("QUANT and -hff each name a file; give only one");
  request.file = file;
  fmt::print("{}: removed {}\n", model,
             download::format_bytes(download::remove_from_cache(cache_folder(), request)));
  return 0;
}

}  // namespace suri::cli
