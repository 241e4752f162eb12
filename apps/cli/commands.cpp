#include "cli/commands.h"

#include "base/error.h"

namespace suri::cli {
namespace {

constexpr Command kCommands[] = {
    {"run", run_command, "chat with a model, or complete a text",
     R"(-m model.gguf -p "Why is the sky blue?" -n 100)"},
#ifdef SURI_SERVER
    {"serve", serve_command, "serve a model over HTTP, with a chat page",
     "-m model.gguf --port 8080 -c 8192"},
#endif
    {"embed", embed_command, "turn texts into vectors",
     R"(-m model.gguf -p "Owls hunt at night." -p "The tide is in.")"},
    {"rerank", rerank_command, "score texts against a query",
     R"(-m reranker.gguf -q "Where do owls sleep?" -f lines.txt)"},
    {"plan", plan_command, "show the memory that a model and its context take",
     "-m model.gguf -c 8192 -np 4"},
    {"info", info_command, "show a model's metadata, tensors and parameters", "-m model.gguf --check"},
    {"pull", pull_command, "download a model", "HuggingFaceTB/SmolLM2-135M-Instruct"},
    {"list", list_command, "list the downloaded models", ""},
    {"rm", remove_command, "remove a downloaded model", "HuggingFaceTB/SmolLM2-135M-Instruct"},
    {"quantize", quantize_command, "write a GGUF file with fewer bits for each weight",
     "model.gguf small.gguf Q4_K_M"},
    {"imatrix", imatrix_command, "measure which weights matter on a text, for quantize",
     "-m model.gguf -f text.txt -o importance.gguf"},
    {"perplexity", perplexity_command, "measure how well a model predicts a text",
     "-m model.gguf -f text.txt --chunks 8"},
    {"bench", bench_command, "time prompt reading and generation", "-m model.gguf -p 128,256 -n 32"},
    {"tokenize", tokenize_command, "split a text into a model's tokens",
     R"(-m model.gguf -p "Hello, world" --show-count)"},
    {"template", template_command, "render a chat template", "-m model.gguf --variables chat.json"},
    {"match", match_command, "check texts against a grammar, a pattern or a JSON schema",
     "-m model.gguf --regex '[0-9]+' -f lines.txt"},
    {"logits", logits_command, "write a model's outputs for given tokens",
     "-m model.gguf --ids-file ids.txt -o logits.npy"},
    {"convert", convert_command, "write a Hugging Face checkpoint as GGUF",
     "model-folder converted.gguf --outtype f16"},
    {"split", split_command, "split a GGUF file into shards", "model.gguf part --split-max-size 2G"},
    {"merge", merge_command, "join shards into one GGUF file", "part-00001-of-00003.gguf whole.gguf"},
};

}  // namespace

std::span<const Command> all_commands() { return kCommands; }

const Command& command_named(std::string_view name) {
  for (const Command& command : kCommands) {
    if (command.name == name) return command;
  }
  throw ArgumentError("unknown command {}; see 'suri --help'", quote(name));
}

}  // namespace suri::cli
