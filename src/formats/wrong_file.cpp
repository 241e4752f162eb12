#include "formats/wrong_file.h"

#include <algorithm>
#include <string>

#include "base/error.h"

#include "base/text_file.h"

namespace suri {
namespace {

using namespace std::string_view_literals;

std::string identify_binary(std::string_view start) {
  if (start.starts_with("GGUF")) return "it is a GGUF file; give it a name that ends in .gguf";
  if (start.size() > 8 && start.substr(4, 5) == "\0\0\0\0{"sv) {
    return "it is a safetensors file; name it model.safetensors, in a folder with its config.json";
  }
  if (start.starts_with("lmgg") || start.starts_with("fmgg") || start.starts_with("tjgg")) {
    return "it is in the GGML format that came before GGUF; get a GGUF file of the model";
  }
  if (start.starts_with("PK\3\4"))
    return "it is a zip archive or a PyTorch file; get a GGUF or safetensors file";
  if (start.find_first_not_of('\0') == std::string_view::npos) {
    return "it starts with zeros, as an unfinished download does; download it again";
  }
  return {};
}

std::string identify_text(std::string_view start) {
  start = without_byte_order_mark(start);
  start.remove_prefix(std::min(start.find_first_not_of(" \t\r\n"), start.size()));
  if (start.starts_with("version https://git-lfs")) {
    return "it is a Git LFS pointer; run 'git lfs pull', or download the file itself";
  }
  if (start.starts_with("<?xml")) return "it is an XML document, perhaps a server's error: " + quote(start);
  if (start.starts_with('<')) {
    return "it is an HTML page; download the file itself (on Hugging Face, with /resolve/ for /blob/ in the "
           "link)";
  }
  if (start.starts_with('{') || start.starts_with('['))
    return "it is JSON, perhaps a server's error: " + quote(start);
  return "it is text that starts with " + quote(start);
}

std::string identify_contents(std::string_view start) {
  if (start.empty()) return "it is empty; download it again";
  if (std::string known = identify_binary(start); !known.empty()) return known;
  const bool is_text = std::ranges::none_of(start, [](unsigned char byte) { return byte < '\t'; });
  return is_text ? identify_text(start) : "it starts with the bytes " + quote(start.substr(0, 8));
}

}  // namespace

void throw_wrong_file(const MappedFile& file, std::string_view format) {
  constexpr size_t kExaminedBytes = 1024;
  throw FormatError("{}: not a {} file: {}", file.path(), format,
                    identify_contents(text_of(file).substr(0, kExaminedBytes)));
}

}  // namespace suri
