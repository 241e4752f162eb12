#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "download/listing.h"

struct evp_md_ctx_st;

namespace suri::download {

// Computes what a file's `hash()` should be: SHA-256 for a large file, and git's SHA-1 for the others.
class Checksum {
 public:
  explicit Checksum(const RemoteFile& file);

  void add(std::string_view bytes);

  // In lower-case hexadecimal. Nothing may be added afterwards.
  std::string finish();

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

}  // namespace suri::download
