#include "tools/quantize.h"

#include <strings.h>

#include "base/machine.h"
#include "base/range.h"
#include "base/thread_pool.h"
#include "capi/boundary.h"
#include "formats/gguf_writer.h"

using namespace suri;
using namespace suri::capi;

suri_status suri_quantize(const char* input_path, const char* output_path, const char* type,
                          const suri_quantize_options* options) {
  return guarded([&] {
    const suri_quantize_options given = read_struct(options, "options");
    const std::string output = required_text(output_path, "output_path");
    check_range("threads", given.threads, 0, kMaxThreads);
    const Checkpoint checkpoint = open_checkpoint(required_text(input_path, "input_path"));
    GgufContent content = stored_content(checkpoint);
    WriteOptions writing{.threads = given.threads > 0 ? given.threads : default_thread_count(),
                         .inputs = checkpoint.files};
    QuantizeOptions choices{.mix = required_text(type, "type"),
                            .pure = given.pure,
                            .allow_requantize = given.allow_requantize,
                            .leave_output = given.leave_output};
    if (given.importance_path != nullptr) {
      choices.importance = read_importance(given.importance_path);
      writing.inputs.emplace_back(given.importance_path);
    }
    if (strcasecmp(type, "COPY") != 0) quantize_model(checkpoint.path, content, choices);
    if (const auto progress = progress_of(given.on_progress, given.progress_data)) {
      writing.progress = [=](uint64_t done, uint64_t total) {
        progress(total == 0 ? 1 : static_cast<float>(done) / static_cast<float>(total));
      };
    }
    write_gguf(output, content.keys, content.tensors, writing);
  });
}
