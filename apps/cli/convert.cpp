#include "tools/convert.h"

#include <algorithm>
#include <filesystem>

#include "base/machine.h"
#include "base/range.h"
#include "base/thread_pool.h"
#include "cli/commands.h"
#include "cli/gguf_output.h"
#include "cli/model_source.h"
#include "cli/quantize_flags.h"
#include "cli/shard_flags.h"
#include "models/quant_mix.h"

namespace suri::cli {
namespace {

// Without a file's name, NAME-BF16.gguf in the given folder or in this one.
std::string converted_path(const std::string& given, const Checkpoint& folder, const ConvertOptions& options,
                           const std::optional<QuantMix>& mix, bool is_projector) {
  std::error_code unknown;
  if (!given.empty() && !std::filesystem::is_directory(given, unknown)) return given;
  std::string name = options.name.empty() ? folder_model_name(folder) : options.name;
  std::ranges::replace_if(
      name, [](char letter) { return letter == '/' || letter == ' '; }, '-');
  const std::string_view kind = options.vocabulary_only ? "vocab"
                                : mix                   ? mix->name()
                                                        : type_info(prevailing_type(folder.tensors())).name;
  return std::filesystem::path(given) /
         fmt::format("{}{}-{}.gguf", is_projector ? "mmproj-" : "", name, kind);
}

}  // namespace

int convert_command(const Arguments& arguments) {
  ModelSource source;
  ConvertOptions options;
  ShardFlags shards;
  QuantizeFlags quantization;
  std::string output;
  std::string output_flag;
  std::optional<std::string> type;
  int threads = default_thread_count();
  bool dry_run = false;
  bool is_projector = false;
  Flags flags("convert", "Write a Hugging Face checkpoint as a GGUF file.");
  flags.add_positional("[FOLDER]", source.path, "the checkpoint, unless -hf names it");
  flags.add_positional("[OUT]", output, "the file, or a folder for it (default: NAME-TYPE.gguf)");
  flags.add("-o,--outfile", output_flag, "OUT", "the same as OUT");
  flags.add("--outtype", type, "TYPE",
            "of the matrices: auto keeps theirs (default); or a type of 'suri quantize'");
  flags.add("--model-name", options.name, "NAME", "general.name (default: the folder's name)");
  flags.add_switch("--vocab-only", options.vocabulary_only, "write the tokenizer and no weights");
  flags.add_switch("--mmproj", is_projector,
                   "write the vision encoder, as mmproj-NAME-TYPE.gguf, and no text model");
  flags.add("--override-kv", options.overrides, "KEY=TYPE:VALUE",
            "set a key; TYPE is int, float, bool or str (repeatable)");
  shards.add_flags(flags);
  flags.add_switch("--dry-run", dry_run, "check the checkpoint and list the files, and write nothing");
  flags.add("-t,--threads", threads, "N", "threads (default: the cores that may be used)");
  flags.add("-hf,-hfr,--hf-repo", source.repository, "OWNER/NAME",
            "download from Hugging Face, unless it is cached");
  flags.add("-hft,--hf-token", source.token, "TOKEN",
            "for private and gated repositories (default: HF_TOKEN)");
  flags.add_switch("--offline", source.offline, "use only what is cached");
  quantization.add_flags(flags);
  if (!flags.parse(arguments)) return 0;

  if (!source.given()) throw ArgumentError("give a FOLDER or -hf OWNER/NAME; see 'suri convert --help'");
  if (!source.repository.empty()) {  // then a lone argument is the output
    if (!output.empty()) throw ArgumentError("FOLDER and -hf each name a model; give only one");
    std::swap(output, source.path);
  }
  if (!output.empty() && !output_flag.empty())
    throw ArgumentError("OUT and -o each name the output; give only one");
  const ShardLimits limits = shards.limits();
  if (options.vocabulary_only && (type || limits.any()))
    throw ArgumentError("--vocab-only writes no tensors, so it takes no {}",
                        type ? "--outtype" : "limit on shards");
  std::optional<QuantMix> mix;
  if (type.value_or("auto") != "auto") mix.emplace(*type, std::span<const Tensor>());
  if (is_projector && (options.vocabulary_only || quantization.any_given()))
    throw ArgumentError("--mmproj takes neither --vocab-only nor the flags of quantization");
  const bool quantizes = mix && !is_projector && type_info(mix->main_type()).block_size > 1;
  if (mix && !quantizes) options.type = mix->main_type();
  if (!quantizes && quantization.any_given())
    throw ArgumentError("the flags of quantization need an --outtype such as Q4_K_M");
  check_range("-t", threads, 1, kMaxThreads);

  const Checkpoint folder = source.open();
  GgufContent content = (is_projector ? convert_projector : convert_folder)(folder, options);
  if (quantizes) quantize_model(folder.path, content, quantization.options(*type));
  write_and_list(
      "Converting " + folder_model_name(folder),
      converted_path(output + output_flag, folder, options, mix, is_projector), content,
      {.threads = threads, .shards = limits, .inputs = quantization.with_own_files(model_files(folder))},
      dry_run);
  return 0;
}

}  // namespace suri::cli
