#include "fuzz/target.h"

#include <algorithm>

#include "base/error.h"
#include "base/utf8.h"
#include "support/files.h"

namespace suri::fuzz {

Sample::Sample(std::string_view input) : label(input.substr(0, input.find('\n'))) {
  body = input.substr(std::min(label.size() + 1, input.size()));
}

std::span<const Target> targets() {
  static const Target kAll[] = {kGgufTarget,  kFolderTarget,  kTokenizerTarget, kJinjaTarget,
                                kGbnfTarget,  kRegexTarget,   kSchemaTarget,    kReplyTarget,
                                kStateTarget, kRequestTarget, kImageTarget};
  return kAll;
}

std::string refusal_of(const Target& target, std::string_view input) {
  try {
    target.run(Sample(input));
    return {};
  } catch (const Error& error) {
    const std::string_view message = error.what();
    const bool is_line = std::ranges::none_of(message, [](unsigned char byte) { return byte < ' '; });
    if (message.empty() || !is_line || find_invalid_utf8(message) != message.npos)
      throw Finding("a message is not one line of text: " + std::string(message));
    return error.what();
  }
}

std::string write_scratch_file(std::string_view name, std::string_view bytes) {
  static const testing::TempFolder kFolder;
  std::filesystem::remove(kFolder.path() / name);
  return kFolder.write(name, bytes);
}

Inputs fixtures_ending(std::string_view folder, std::string_view end) {
  Inputs paths;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(testing::fixture(folder))) {
    if (entry.path().native().ends_with(end))
      paths.push_back(entry.path().lexically_relative(testing::fixture("")));
  }
  std::ranges::sort(paths);
  return paths;
}

}  // namespace suri::fuzz
