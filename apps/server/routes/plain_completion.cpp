// llama-server's /completion and /infill.
#include <nlohmann/json.hpp>

#include "base/range.h"
#include "protocol/sampling_fields.h"
#include "server/routes/generation.h"
#include "server/routes/wording.h"

namespace suri::server {
namespace {

constexpr size_t kMaxResponseFields = 256;
constexpr size_t kMaxFieldPathBytes = 256;

struct PlainStyle {
  Json settings;
  std::vector<std::string> prompts;
  std::vector<std::string> fields;  // paths such as "timings/prompt_n"; if there are any, only these are sent
  int completions = 1;
  int slot = -1;
  bool has_tokens = false;
  bool times_each_piece = false;
  bool as_probabilities = false;
};

class PlainPresenter final : public Presenter {
 public:
  PlainPresenter(PlainStyle style, const Service& service) : style_(std::move(style)), service_(service) {}

  std::string whole(std::span<const Result> results) override {
    Json list = Json::array();
    for (const Result& result : results) {
      Json response = describe(result, style_.has_tokens);
      list.push_back(with_ending(std::move(response), result, result.text.find('\n') != std::string::npos));
    }
    return dump(list.size() == 1 ? list[0] : list);
  }

  void add(const Result& piece, Events& events) override {
    if (piece.text.find('\n') != std::string::npos) with_new_line_.insert(piece.index);
    if (!piece.finish || !piece.tokens.empty()) {
      Json chunk = describe(piece, true);
      if (style_.times_each_piece) chunk["timings"] = describe_timings(piece.timings);
      add_progress(piece, chunk);
      events.send(chunk);
    }
    if (piece.finish) {
      const Result nothing_new{.index = piece.index, .timings = piece.timings};
      events.send(with_ending(describe(nothing_new, false), piece, with_new_line_.contains(piece.index)));
    }
  }

 private:
  Json describe(const Result& piece, bool with_tokens) const {
    Json response = {{"index", piece.index},
                     {"content", piece.text},
                     {"tokens", with_tokens ? Json(piece.tokens) : Json::array()},
                     {"id_slot", style_.slot},
                     {"stop", false},
                     {"tokens_predicted", piece.timings.generated_tokens},
                     {"tokens_evaluated", piece.timings.prompt_tokens}};
    if (!piece.logprobs.empty())
      response["completion_probabilities"] =
          describe_logprobs(piece.logprobs, service_.tokenizer, style_.as_probabilities);
    return response;
  }

  Json with_ending(Json response, const Result& last, bool has_new_line) const {
    const Timings& timings = last.timings;
    const int read = timings.prompt_tokens + std::max(timings.generated_tokens - 1, 0);
    response.update({{"stop", true},
                     {"model", service_.name()},
                     {"generation_settings", style_.settings},
                     {"prompt", style_.prompts[last.index / style_.completions]},
                     {"has_new_line", has_new_line},
                     {"truncated", last.finish == Finish::kContextFull || read > service_.max_length()},
                     {"stop_type", is_cut_short(*last.finish)           ? "limit"
                                   : last.finish == Finish::kStopString ? "word"
                                                                        : "eos"},
                     {"stopping_word", last.stop_string},
                     {"tokens_cached", std::min(read, service_.max_length())},
                     {"timings", describe_timings(timings)}});
    if (style_.fields.empty()) return response;
    Json chosen = Json::object();
    for (const std::string& path : style_.fields) {
      const Json* value = &response;
      for (size_t start = 0, end = 0; value != nullptr && start <= path.size(); start = end + 1) {
        end = std::min(path.find('/', start), path.size());
        const auto found = value->find(path.substr(start, end - start));
        value = found == value->end() ? nullptr : &*found;
      }
      if (value != nullptr) chosen[path] = *value;
    }
    return chosen;
  }

  PlainStyle style_;
  const Service& service_;
  std::set<int> with_new_line_;
};

HttpResponse answer_plainly(Call& call, const Ask& ask, std::vector<Request> requests) {
  PlainStyle style{.settings = describe_settings(ask.request),
                   .completions = ask.request.completions,
                   .has_tokens = call.body.get("return_tokens", false),
                   .times_each_piece = ask.times_each_piece,
                   .as_probabilities = ask.request.logprobs_after_sampling};
  style.settings["stream"] = ask.is_stream;
  call.body.limit_items("response_fields", kMaxResponseFields);
  call.body.read({"response_fields"}, style.fields);
  for (const std::string& path : style.fields)
    check_range("response_fields: the bytes of a path", path.size(), 0, kMaxFieldPathBytes);
  for (const Request& request : requests) {
    check_length(request.prompt.size(), call.service, "prompt");
    style.prompts.push_back(spell_tokens(request.prompt, call.service.tokenizer));
  }
  Work work = start_work(call.service, ask, std::move(requests), "prompt");
  if (work.slot) style.slot = *work.slot;
  return answer_with(std::move(work), std::make_unique<PlainPresenter>(std::move(style), call.service),
                     ask.is_stream, call.service.metrics);
}

}  // namespace

HttpResponse plain_completion(Call& call) {
  Ask ask = read_ask(call);
  read_logprobs_count(call.body, ask.request);
  const std::vector<Prompt> prompts =
      read_prompts(call.body.require("prompt"), "prompt", call.service.lexicon(), {}, Pictures::kTaken);
  return answer_plainly(call, ask, raw_requests(ask, prompts, call.service));
}

HttpResponse infill_completion(Call& call) {
  Ask ask = read_ask(call);
  read_logprobs_count(call.body, ask.request);
  Fields& body = call.body;
  Infill infill{body.get<std::string>("input_prefix"), body.get<std::string>("input_suffix")};
  infill.prefix += body.get<std::string>("prompt", "");
  for (Fields& extra : body.objects("input_extra"))
    infill.excerpts.push_back({extra.get<std::string>("filename", "tmp"), extra.get<std::string>("text")});

  std::vector<Request> requests = raw_requests(ask, std::vector<Prompt>(1), call.service);
  const int context = call.service.max_length();
  const int for_reply =
      std::min(ask.request.max_tokens < 0 ? context / 4 : ask.request.max_tokens, context / 2);
  call.service.infill.fill(requests[0], infill, context - for_reply);
  return answer_plainly(call, ask, std::move(requests));
}

}  // namespace suri::server
