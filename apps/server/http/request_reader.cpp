#include "server/http/request_reader.h"

#include <fmt/format.h>

#include <utility>
// Boost 1.81 needs the above.
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>

#include "base/ascii.h"
#include "server/http/http_server.h"

namespace suri::server {

namespace http = boost::beast::http;

struct RequestReader::Parser : http::request_parser<http::string_body> {};

RequestReader::RequestReader(size_t most_body_bytes)
    : parser_(std::make_unique<Parser>()), most_body_bytes_(most_body_bytes) {
  parser_->header_limit(kMaxHeaderBytes);
  parser_->body_limit(UINT64_MAX);
}

RequestReader::~RequestReader() = default;

bool RequestReader::is_whole() const { return parser_->is_done(); }
bool RequestReader::keeps_alive() const { return parser_->is_done() && parser_->keep_alive(); }
bool RequestReader::takes_chunks() const { return parser_->get().version() >= 11; }
std::string& RequestReader::body() { return parser_->get().body(); }

RequestReader::Progress RequestReader::read(std::string& input) {
  const auto too_long = [] {
    return Fault{400, fmt::format("headers: they are longer than the limit of {} bytes", kMaxHeaderBytes)};
  };
  while (!parser_->is_done()) {
    if (input.empty()) return Progress::kNeedsMore;
    boost::system::error_code error;
    try {
      input.erase(0, parser_->put(boost::asio::buffer(input), error));
    } catch (const std::length_error&) {
      throw too_long();
    }
    check_size(body().size());
    // A chunk's heading and the trailers wait in the input until they are whole.
    if (error == http::error::header_limit ||
        (error == http::error::need_more && input.size() > kMaxHeaderBytes))
      throw too_long();
    if (error == http::error::need_more) return Progress::kNeedsMore;
    if (error) throw Fault{400, "the request is not valid HTTP: " + error.message()};
    if (!has_head_ && parser_->is_header_done()) {
      read_head();
      return Progress::kHead;
    }
  }
  return Progress::kWhole;
}

void RequestReader::read_head() {
  has_head_ = true;
  parser_->eager(true);
  const auto& message = parser_->get();
  const std::string target(message.target());
  const size_t mark = std::min(target.find('?'), target.size());
  head_ = {std::string(message.method_string()), target.substr(0, mark),
           target.substr(std::min(mark + 1, target.size()))};
  for (const auto& field : message) {
    std::string& value = head_.headers[to_lower(field.name_string())];
    value += (value.empty() ? "" : ", ") + std::string(field.value());
  }
  if (head_.headers.contains("transfer-encoding") &&
      !boost::beast::iequals(head_.headers["transfer-encoding"], "chunked"))
    throw Fault{400, "Transfer-Encoding: only chunked is understood"};
  if (const std::string_view coding = head_.header("content-encoding");
      !coding.empty() && coding != "identity")
    throw Fault{400, "Content-Encoding: the body must not be compressed"};
  check_size(parser_->content_length().value_or(0));
}

void RequestReader::check_size(uint64_t bytes) const {
  if (bytes > most_body_bytes_)
    throw Fault{
        413, fmt::format("body: it is longer than the limit of {} MiB (--max-body)", most_body_bytes_ >> 20)};
}

std::string_view reason_phrase(int status) {
  const auto phrase = http::obsolete_reason(static_cast<http::status>(status));
  return {phrase.data(), phrase.size()};
}

}  // namespace suri::server
