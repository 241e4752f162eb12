#include <nlohmann/json.hpp>

#include "capi/requests.h"
#include "constraint/matcher.h"
#include "protocol/constraint_fields.h"

using namespace suri;
using namespace suri::capi;

struct suri_grammar final : Handle {
  suri_grammar(suri_model& source, const Constraint& constraint)
      : model(source),
        rules(compile_constraint(constraint, source.tokenizer)),
        matcher(*rules, source.indexed.index()) {}

  const Ref<suri_model> model;
  const std::shared_ptr<const Grammar> rules;
  std::mutex mutex;
  Matcher matcher;
};

namespace {

template <class Work>
suri_status with_matcher(suri_grammar* grammar, Work work) {
  return guarded([&] {
    const std::lock_guard lock(required(grammar, "grammar").mutex);
    work(grammar->matcher);
  });
}

}  // namespace

suri_status suri_grammar_create(suri_model* model, const char* constraint, suri_grammar** out) {
  return produce(out, [&] {
    const Json given = parse_argument(constraint, "constraint");
    Fields body(given);
    const std::optional<Constraint> read = read_constraint(body, std::nullopt);
    refuse_unread(body);
    if (!read) reject("constraint", "give a grammar, a regex, a json_schema or a response_format");
    return new suri_grammar(required(model, "model"), *read);
  });
}

suri_status suri_grammar_mask(suri_grammar* grammar, float* logits, size_t count) {
  return with_matcher(
      grammar, [&](Matcher& matcher) { matcher.allowed().apply(required_span(logits, count, "logits")); });
}

suri_status suri_grammar_mask_candidates(suri_grammar* grammar, suri_candidate* list, size_t count) {
  return with_matcher(grammar, [&](Matcher& matcher) {
    const TokenMask& allowed = matcher.allowed();
    for (suri_candidate& one : required_span(list, count, "list")) {
      if (one.token < 0 || !allowed.contains(one.token)) one = {one.token, -HUGE_VALF, 0};
    }
  });
}

suri_status suri_grammar_accept(suri_grammar* grammar, suri_token token) {
  return with_matcher(grammar, [&](Matcher& matcher) {
    check_token(token, grammar->model->lexicon(), "token");
    const Tokenizer& tokenizer = grammar->model->tokenizer;
    if (!matcher.allowed().contains(token))
      throw ArgumentError("token: the grammar does not allow {} ({}) here", token,
                          quote(tokenizer.piece(token)));
    if (!tokenizer.ends_generation(token) || !matcher.is_complete()) matcher.accept(token);
  });
}

suri_status suri_grammar_reset(suri_grammar* grammar) {
  return with_matcher(grammar, std::mem_fn(&Matcher::rewind));
}

bool suri_grammar_is_complete(suri_grammar* grammar) {
  bool is_complete = false;
  with_matcher(grammar, [&](Matcher& matcher) { is_complete = matcher.is_complete(); });
  return is_complete;
}
