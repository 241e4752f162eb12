// /v1/rerank, in the form of Jina and Cohere, or with `texts` in that of Text Embeddings Inference.
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "server/routes/generation.h"

namespace suri::server {
namespace {

struct RankingStyle {
  std::vector<std::string> shown;  // the documents, if they are to be sent back
  size_t most = 0;
  bool is_bare = false;
};

class RankingPresenter final : public Presenter {
 public:
  RankingPresenter(RankingStyle style, const Service& service)
      : style_(std::move(style)), service_(service) {}

  std::string whole(std::span<const Result> results) override {
    std::vector<std::pair<float, int>> ranking;
    int64_t tokens = 0;
    for (const Result& result : results) {
      ranking.emplace_back(service_.rerank.relevance(result.embedding), result.index);
      tokens += result.timings.prompt_tokens;
    }
    std::ranges::stable_sort(ranking, std::greater{}, &std::pair<float, int>::first);
    ranking.resize(std::min(ranking.size(), style_.most));
    Json list = Json::array();
    for (const auto& [score, index] : ranking) {
      Json& entry =
          list.emplace_back(Json{{"index", index}, {style_.is_bare ? "score" : "relevance_score", score}});
      if (!style_.shown.empty()) (style_.is_bare ? entry : entry["document"])["text"] = style_.shown[index];
    }
    if (style_.is_bare) return dump(list);
    return dump({{"model", service_.name()},
                 {"object", "list"},
                 {"usage", {{"prompt_tokens", tokens}, {"total_tokens", tokens}}},
                 {"results", std::move(list)}});
  }

 private:
  RankingStyle style_;
  const Service& service_;
};

std::vector<std::string> read_documents(Fields& body, const char* field) {
  body.limit_items(field, kMaxResults);
  const Json& documents = body.require(field);
  if (!documents.is_array()) reject_type(field, "a list", documents);
  std::vector<std::string> texts;
  for (const Json& document : documents) {
    const std::string name = fmt::format("{}[{}]", field, texts.size());
    texts.push_back(document.is_object() ? Fields(document, name).get<std::string>("text")
                                         : convert<std::string>(document, name));
  }
  return texts;
}

}  // namespace

HttpResponse rerank_documents(Call& call) {
  Service& service = call.service;
  Fields& body = call.body;
  service.engine.context().output_width(PassId::kScore);
  RankingStyle style{.most = static_cast<size_t>(body.within("top_n", 0, INT_MAX).value_or(kMaxResults)),
                     .is_bare = body.find("texts") != nullptr};
  const char* field = style.is_bare ? "texts" : "documents";
  const auto query = body.get<std::string>("query");
  const std::vector<std::string> documents = read_documents(body, field);
  if (body.get("return_documents", body.get("return_text", false))) style.shown = documents;

  EmbeddingRequest request{.adapters = service.read_adapters(body), .score = true};
  request.inputs = service.rerank.encode_all(query, documents, service.max_length(), field);
  Work work{.results_each = static_cast<int>(documents.size())};
  work.streams.push_back(service.engine.embed(std::move(request)));
  return answer_with(std::move(work), std::make_unique<RankingPresenter>(std::move(style), service), false,
                     service.metrics);
}

}  // namespace suri::server
