#include "download/checksum.h"

#include <openssl/evp.h>

#include <array>

#include "base/error.h"

namespace suri::download {
namespace {

void check_digest_call(bool succeeded) {
  if (!succeeded) throw UnsupportedError("OpenSSL cannot compute the checksums of downloads");
}

}  // namespace

Checksum::Checksum(const RemoteFile& file) : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  const bool in_git = file.sha256.empty();
  check_digest_call(context_ &&
                    EVP_DigestInit_ex(context_.get(), in_git ? EVP_sha1() : EVP_sha256(), nullptr) == 1);
  if (in_git) add(fmt::format("blob {}", file.size) + '\0');
}

void Checksum::add(std::string_view bytes) {
  check_digest_call(EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()) == 1);
}

std::string Checksum::finish() {
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  unsigned size = 0;
  check_digest_call(EVP_DigestFinal_ex(context_.get(), digest.data(), &size) == 1);
  std::string text;
  for (unsigned i = 0; i < size; ++i) text += fmt::format("{:02x}", digest[i]);
  return text;
}

}  // namespace suri::download
