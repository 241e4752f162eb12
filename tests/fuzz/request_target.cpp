// The label is a method and a path, and the body their JSON. Without a label, the body is a whole request.

#include <chrono>
#include <nlohmann/json.hpp>
#include <thread>

#include "base/text_file.h"
#include "base/utf8.h"
#include "fuzz/target.h"
#include "server/http/request_reader.h"
#include "server/router.h"
#include "server/service.h"
#include "support/files.h"

namespace suri::fuzz {
namespace {

// A request may rightly ask for long work. It is then cancelled, as when a client leaves.
constexpr std::chrono::milliseconds kClientsPatience{200};

struct Site {
  Site() { router.open(service); }

  server::ServiceOptions options() const {
    server::ServiceOptions given{.context = {.size = 2048, .parallel = 2, .threads = 1}, .names = {"tiny"}};
    given.adapters = {{.path = testing::fixture("adapters/llama")}};
    given.request.max_tokens = 2;
    given.has_seed = true;
    given.slot_folder = slots.path();
    given.shows_metrics = true;
    return given;
  }

  testing::TempFolder slots;
  server::Service service{open_checkpoint(testing::fixture("models/llama")), options()};
  server::Router router{{}, true};
};

Inputs request_seeds() {
  Inputs seeds;
  for (const Json& sample : read_json_file(testing::fixture("requests.json")))
    seeds.push_back(labelled(sample[0].get<std::string>(),
                             sample[1].is_string() ? sample[1].get<std::string>() : sample[1].dump()));
  return seeds;
}

void check_response(const server::HttpResponse& response) {
  if (response.status == 500) throw Finding("the server blames itself: " + response.body);
  if (response.content_type.starts_with("application/json") && !response.body.empty())
    require(Json::accept(response.body), "a response is not JSON");
  if (response.status >= 400) throw Error("{}", response.body);
}

void await_answer(server::Pending& pending) {
  pending.on_news([] {});
  std::string events;
  const auto deadline = std::chrono::steady_clock::now() + kClientsPatience;
  while (!pending.poll(events)) {
    if (std::chrono::steady_clock::now() > deadline) return;
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
  require(find_invalid_utf8(events) == events.npos, "a stream is not UTF-8");
  if (!pending.is_stream()) check_response(pending.whole());
}

void run_request(const Sample& sample) {
  using Progress = server::RequestReader::Progress;
  static Site site;
  std::string wire = sample.label.empty()
                         ? sample.body
                         : fmt::format("{} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {}\r\n\r\n{}",
                                       sample.label, sample.body.size(), sample.body);
  server::RequestReader reader(1 << 20);
  std::optional<server::HttpResponse> response;
  try {
    if (reader.read(wire) == Progress::kNeedsMore) return;
    response = site.router.screen(reader.head());
    if (!response && !reader.is_whole() && reader.read(wire) != Progress::kWhole) return;
    if (!response) response = site.router.answer(reader.head(), reader.body());
  } catch (const server::RequestReader::Fault& fault) {
    response = site.router.refusal(reader.head(), fault.status, fault.message);
  }
  response->pending ? await_answer(*response->pending) : check_response(*response);
}

}  // namespace

const Target kRequestTarget = {"request", request_seeds, run_request};

}  // namespace suri::fuzz
