#include <algorithm>
#include <charconv>

#include "base/atomic_file.h"
#include "base/error.h"
#include "base/text_file.h"
#include "cli/adapter_flags.h"
#include "cli/commands.h"
#include "cli/model_flags.h"

namespace suri::cli {
namespace {

// Ids apart by white space or commas, so that the output of `suri tokenize --ids` reads too.
std::vector<Token> read_token_ids(const std::string& path) {
  constexpr std::string_view kSeparators = " \t\n,[]";
  const std::string text = read_text_file(path);
  std::vector<Token> ids;
  for (size_t start = text.find_first_not_of(kSeparators); start != std::string::npos;) {
    const size_t end = std::min(text.find_first_of(kSeparators, start), text.size());
    const auto [stop, status] = std::from_chars(&text[start], &text[end], ids.emplace_back());
    if (status != std::errc{} || stop != &text[end]) {
      throw FormatError("{}: line {}: {} is not a token id", path,
                        1 + std::count(text.data(), &text[start], '\n'),
                        quote(text.substr(start, end - start)));
    }
    start = text.find_first_not_of(kSeparators, end);
  }
  if (ids.empty()) throw FormatError("{}: there are no token ids", path);
  return ids;
}

std::vector<Token> read_fitting_ids(const std::string& path, const Context& context) {
  std::vector<Token> ids = read_token_ids(path);
  if (std::ssize(ids) > context.max_length()) {
    throw LimitError("{}: {} tokens do not fit in the context of {}", path, ids.size(), context.max_length());
  }
  return ids;
}

// Version 1.0 of NumPy's format, for a float32 matrix.
std::string npy_header(size_t rows, size_t columns) {
  constexpr size_t kTextBytes = 118;  // makes the whole header a multiple of 64
  const std::string text =
      fmt::format("{{'descr': '<f4', 'fortran_order': False, 'shape': ({}, {}), }}", rows, columns);
  return std::string("\x93NUMPY\x01\x00", 8) + static_cast<char>(kTextBytes) + '\0' +
         fmt::format("{:{}}\n", text, kTextBytes - 1);
}

}  // namespace

int logits_command(const Arguments& arguments) {
  Flags flags("logits", "Run token ids as they are, and write the logits after each as a float32 .npy file.");
  std::string ids_path;
  std::string decoder_ids_path;
  std::string output_path;
  flags.add("--ids-file", ids_path, "FILE", "the token ids; an encoder gives its hidden states for them");
  flags.add("--decoder-ids-file", decoder_ids_path, "FILE", "the ids for an encoder-decoder's decoder");
  flags.add("-o,--output", output_path, "FILE", "the file to write");
  ModelFlags model_flags(flags);
  model_flags.add_size_flags(flags);
  const AdapterFlags adapter_flags(flags);
  if (!flags.parse(arguments)) return 0;
  if (ids_path.empty() || output_path.empty()) throw ArgumentError("give --ids-file FILE and -o FILE");

  const Model model = build_model(model_flags.open(), model_flags.model_options());
  if (!decoder_ids_path.empty() && !model.decoder_start) {
    throw ArgumentError("{}: --decoder-ids-file is for an encoder-decoder, and this is none", model.path);
  }
  Context context(model, model_flags.context_options());
  const AdapterMix adapters = adapter_flags.load(context);
  Sequence sequence = context.new_sequence();
  std::vector<Token> ids = read_fitting_ids(ids_path, context);
  if (!decoder_ids_path.empty()) {
    context.decode({.sequence = &sequence, .tokens = ids, .adapters = &adapters}, PassId::kSource, {});
    ids = read_fitting_ids(decoder_ids_path, context);
  }
  const PassId pass = model.bidirectional && decoder_ids_path.empty() ? PassId::kHidden : PassId::kLogits;
  const size_t width = context.output_width(pass);
  const size_t chunk = context.reads_whole(pass) ? ids.size() : context.plan().step_tokens;

  AtomicFile output(output_path);
  output.write(npy_header(ids.size(), width));
  std::vector<float> rows;
  for (std::span<const Token> rest = ids; !rest.empty();) {
    const std::span<const Token> tokens = rest.first(std::min(rest.size(), chunk));
    rows.resize(tokens.size() * width);
    context.decode(
        {.sequence = &sequence, .tokens = tokens, .outputs = all_of(tokens), .adapters = &adapters}, pass,
        rows);
    output.write(std::as_bytes(std::span(rows)));
    rest = rest.subspan(tokens.size());
  }
  output.commit();
  return 0;
}

}  // namespace suri::cli
