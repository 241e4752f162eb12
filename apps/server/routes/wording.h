#pragma once

#include "protocol/descriptions.h"
#include "server/answer.h"

// Parts of a response that several protocols share.
namespace suri::server {

// The start, and then letters that nobody can guess.
std::string random_id(std::string_view start);

// OpenAI's.
Json describe_usage(std::span<const Result> results, int results_per_prompt);
Json finish_reason(std::optional<Finish> finish);
bool is_cut_short(Finish finish);

// The responses of the two completion routes, which differ only in their choices.
class ChoicesPresenter : public Presenter {
 public:
  struct Style {
    std::string id;
    std::string model;
    std::string_view object;
    std::string_view chunk_object;
    int results_per_prompt = 1;
    bool streams_usage = false;
    bool times_each_piece = false;
    bool ends_with_usage = false;  // in the chunk that finishes a choice, as llama-server's completions do
  };

  explicit ChoicesPresenter(Style style);

  std::string whole(std::span<const Result> results) override;
  void add(const Result& piece, Events& events) override;
  void end(std::span<const Result> results, Events& events) override;

 protected:
  virtual Json whole_choice(const Result& result) = 0;
  virtual std::vector<Json> new_choices(const Result& piece) = 0;  // one for each chunk

  Json chunk_with(Json choices) const;

 private:
  Style style_;
  int64_t created_;
};

}  // namespace suri::server
