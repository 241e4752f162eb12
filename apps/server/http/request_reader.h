#pragma once

#include "server/http/message.h"

namespace suri::server {

// Parses one request as its bytes arrive.
class RequestReader {
 public:
  enum class Progress { kNeedsMore, kHead, kWhole };

  // A request that must be refused, after which its connection cannot go on.
  struct Fault {
    int status;
    std::string message;
  };

  explicit RequestReader(size_t most_body_bytes);
  ~RequestReader();

  // Takes what it can from the input. Gives kHead once, before any of the body is taken. Throws Fault.
  Progress read(std::string& input);

  const RequestHead& head() const { return head_; }
  bool is_whole() const;
  bool keeps_alive() const;
  bool takes_chunks() const;  // in the response
  std::string& body();

 private:
  struct Parser;

  void read_head();
  void check_size(uint64_t bytes) const;

  std::unique_ptr<Parser> parser_;
  size_t most_body_bytes_;
  RequestHead head_;
  bool has_head_ = false;
};

std::string_view reason_phrase(int status);

}  // namespace suri::server
