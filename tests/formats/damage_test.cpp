#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>

#include "base/error.h"
#include "base/text_file.h"
#include "base/utf8.h"
#include "formats/checkpoint.h"
#include "support/files.h"
#include "support/gguf_builder.h"

// A damaged file either opens, and then all of it can be read, or is refused in one line of text.
namespace suri::testing {
namespace {

constexpr int kDamagesPerCase = 10;

size_t any_below(size_t limit) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange<size_t>(0, limit));
}

void damage(std::string& bytes) {
  constexpr uint64_t kEdges[] = {0,          1,          9,          0x7FFFFFFF, 0xFFFFFFFF,
                                 1ULL << 32, 1ULL << 47, 1ULL << 63, UINT64_MAX};
  constexpr std::string_view kJsonBytes = "0123456789-e.,:[]{}\"\\";
  if (bytes.empty()) return;
  const size_t at = any_below(bytes.size());
  switch (any_below(8)) {
    case 0:
      bytes.resize(at);
      break;
    case 1:
      bytes.erase(at, 1 + any_below(8));
      break;
    case 2:
      bytes.replace(at, 8, raw(kEdges[any_below(std::size(kEdges))]));
      break;
    case 3:
    case 4:
      bytes[at] = kJsonBytes[any_below(kJsonBytes.size())];
      break;
    default:
      bytes[at] = static_cast<char>(bytes[at] ^ 1 << any_below(8));
  }
}

void expect_readable(const Checkpoint& checkpoint) {
  for (const Tensor& tensor : checkpoint.tensors()) {
    std::vector<std::byte> bytes(tensor.bytes());
    tensor.source->read(0, bytes);
    RC_ASSERT(std::ranges::equal(bytes, tensor.source->mapped()));
    if (type_info(tensor.type).can_decode) RC_ASSERT(std::ssize(tensor.to_floats()) == tensor.elements());
  }
}

void check_damage_to(const std::string& file, const std::string& model) {
  const TempFolder folder;
  std::filesystem::copy(fixture("formats"), folder.path(), std::filesystem::copy_options::recursive);
  const std::string original = read_file(folder.path() / file);
  for (int i = 0; i < kDamagesPerCase; ++i) {
    std::string bytes = original;
    for (size_t count = 1 + any_below(3); count > 0; --count) damage(bytes);
    std::filesystem::remove(folder.path() / file);  // overwriting makes some file systems flush
    folder.write(file, bytes);
    Checkpoint checkpoint;
    try {
      checkpoint = open_checkpoint(folder.path() / model);
    } catch (const Error& error) {
      const std::string message = error.what();
      RC_ASSERT(message.starts_with(folder.path().string()));
      RC_ASSERT(std::ranges::none_of(message, [](unsigned char byte) { return byte < ' '; }));
      RC_ASSERT(find_invalid_utf8(message) == std::string::npos);
    }
    expect_readable(checkpoint);
  }
}

RC_GTEST_PROP(Damage, ToAGgufFile, ()) { check_damage_to("whole.gguf", "whole.gguf"); }
RC_GTEST_PROP(Damage, ToAShard, ()) {
  check_damage_to("split-00002-of-00003.gguf", "split-00002-of-00003.gguf");
}
RC_GTEST_PROP(Damage, ToSafetensors, ()) { check_damage_to("folder/model.safetensors", "folder"); }
RC_GTEST_PROP(Damage, ToAConfig, ()) { check_damage_to("folder/config.json", "folder"); }

}  // namespace
}  // namespace suri::testing
