// The label is a model, and the body a state file without its checksum, which anyone can work out.

#include <map>

#include "base/hash.h"
#include "base/text_file.h"
#include "engine/state_file.h"
#include "fuzz/target.h"
#include "support/files.h"
#include "support/gguf_builder.h"

namespace suri::fuzz {
namespace {

struct Saver {
  explicit Saver(const std::string& name) : model(build_model(open_checkpoint(testing::fixture(name)))) {}

  void append(Sequence& sequence, int count) {
    const std::vector<Token> tokens(count, 7);
    std::vector<float> logits(model.vocabulary);
    context.decode({.sequence = &sequence, .tokens = tokens, .outputs = last_of(tokens)}, PassId::kLogits,
                   logits);
  }

  Model model;
  Context context{model, {.size = 256, .threads = 1}};
  StateFiles files{context};
};

std::map<std::string, Saver>& savers() {
  static auto all = [] {
    std::map<std::string, Saver> made;
    for (const std::string name : {"models/gemma3", "models/granitehybrid", "models/t5", "families/llama4"})
      made.try_emplace(name, name);
    return made;
  }();
  return all;
}

std::string state_seed(const std::string& label, const std::string& file) {
  const std::string bytes = read_file(file);
  return labelled(label, bytes.substr(0, bytes.size() - sizeof(uint64_t)));
}

Inputs state_seeds() {
  Inputs seeds = {state_seed("models/gemma3", testing::fixture("states/gemma3.v1")),
                  state_seed("models/granitehybrid", testing::fixture("states/granitehybrid.v2"))};
  for (auto& [name, saver] : savers()) {
    Sequence sequence = saver.context.new_sequence();
    const std::vector<Token> source = {1, 2, 3};
    if (saver.model.decoder_start)
      saver.context.decode({.sequence = &sequence, .tokens = source}, PassId::kSource, {});
    for (const int count : {2, 1, 64}) {
      saver.append(sequence, count);
      const std::string file = write_scratch_file("seed.state", "");
      saver.files.save(sequence, file);
      seeds.push_back(state_seed(name, file));
      sequence.take_snapshot();
    }
  }
  return seeds;
}

void run_state(const Sample& sample) {
  const auto found = savers().find(sample.label);
  if (found == savers().end()) return;
  Saver& saver = found->second;
  require(saver.context.usage().total() == 0, "an earlier file left pages behind");
  const uint64_t checksum = hash_bytes(sample.body.data(), sample.body.size());
  const std::string file = write_scratch_file("fuzz.state", sample.body + testing::raw(checksum));
  summarise_state(file);
  Sequence sequence = saver.files.load(file);
  saver.append(sequence, 1);
  sequence.rewind(sequence.size() - 2);
  saver.append(sequence, 2);
}

}  // namespace

const Target kStateTarget = {"state", state_seeds, run_state};

}  // namespace suri::fuzz
