// libFuzzer's entry points. Run it through scripts/fuzz.

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <set>

#include "base/hash.h"
#include "fuzz/mutators.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t most);

namespace suri::fuzz {
namespace {

struct Campaign {
  const Target* target = nullptr;
  Inputs seeds;
  std::string findings_folder;
  std::string_view input;
  std::set<std::string> reported;
};

Campaign campaign;

void save_input(const std::string& folder, std::string_view input) {
  const std::string path = fmt::format("{}/{:016x}", folder, hash_bytes(input.data(), input.size()));
  std::ofstream(path, std::ios::binary) << input;
  if (folder == campaign.findings_folder) fmt::print(stderr, "FINDING saved as {}\n", path);
}

// The run goes on, so that one shallow fault does not hide the others.
void report_finding(const std::string& what) {
  std::string kind = what.substr(0, 90);
  std::erase_if(kind, [](unsigned char byte) { return byte < 'A' || byte > 'z'; });
  if (campaign.reported.size() >= 30 || !campaign.reported.insert(kind).second) return;
  fmt::print(stderr, "FINDING {}\n", what.substr(0, 400));
  save_input(campaign.findings_folder, campaign.input);
}

std::string mutated_bytes(std::string bytes) {
  const size_t size = bytes.size();
  bytes.resize(size + 64);
  bytes.resize(LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(bytes.data()), size, bytes.size()));
  return bytes;
}

std::string option_named(std::span<char*> arguments, std::string_view start) {
  const auto found =
      std::ranges::find_if(arguments, [&](std::string_view word) { return word.starts_with(start); });
  return found == arguments.end() ? "" : *found + start.size();
}

}  // namespace

// libFuzzer passes over options with two dashes. Without a target, this lists them.
extern "C" int LLVMFuzzerInitialize(int* count, char*** words) {
  const std::span arguments(*words, *count);
  for (const Target& target : targets()) {
    if (target.name == option_named(arguments, "--target=")) campaign.target = &target;
  }
  if (campaign.target == nullptr) {
    for (const Target& target : targets()) fmt::print("{}\n", target.name);
    std::exit(*count > 1);
  }
  campaign.findings_folder = option_named(arguments, "-artifact_prefix=");
  if (const std::string corpus = option_named(arguments, "--seed-into="); !corpus.empty()) {
    campaign.seeds = campaign.target->seeds();
    for (const std::string& seed : campaign.seeds) save_input(corpus, seed);
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  campaign.input = {reinterpret_cast<const char*>(data), size};
  try {
    refusal_of(*campaign.target, campaign.input);
  } catch (const std::exception& error) {
    report_finding(error.what());
  }
  campaign.input = {};
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t most, unsigned seed) {
  Dice dice(mutated_bytes);
  dice.seed(seed);
  if (dice.below(16) == 0 || campaign.seeds.empty()) return LLVMFuzzerMutate(data, size, most);
  Sample sample({reinterpret_cast<const char*>(data), size});
  const std::string donor = Sample(dice.pick(campaign.seeds)).body;
  const bool keeps_form =
      dice.below(8) > 0 && (mutate_gguf(sample.body, donor, dice) || mutate_state(sample.body, donor, dice) ||
                            mutate_json(sample.body, donor, dice));
  const std::string input = labelled(sample.label, keeps_form ? sample.body : mutated_bytes(sample.body));
  return input.copy(reinterpret_cast<char*>(data), most);
}

// UBSan calls this once for each place in the code.
extern "C" [[gnu::visibility("default")]] void __ubsan_on_report() {  // NOLINT(bugprone-reserved-identifier)
  save_input(campaign.findings_folder, campaign.input);
}

}  // namespace suri::fuzz
