#include "constraint/schema/terms.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "constraint/compile_budget.h"
#include "constraint/schema/algebra.h"
#include "constraint/schema/keywords.h"

namespace suri::constraint {
namespace {

// Alternatives differ near their top, if at all.
constexpr int kMaxGuessDepth = 8;

}  // namespace

Terms::Terms(const Json& root, std::string name) : document_(root, std::move(name)) {
  number({});
  of_factor({Factor::Kind::kNever, document_.root()});
}

Term Terms::number(std::span<const uint32_t> factors) {
  if (terms_.size() > kMaxTerms)
    throw LimitError("it has more than {} subschemas and combinations of them", kMaxTerms);
  return terms_.number(factors);
}

Term Terms::of_factor(Factor factor) {
  const auto index = static_cast<uint32_t>(factors_.size());
  factors_.push_back(std::move(factor));
  return number({&index, 1});
}

Term Terms::of_schema(Site site) {
  // So that all the references to a definition share its rules.
  for (int hops = 0; hops < kMaxNesting && is_only_reference(*site.json, document_); ++hops) {
    site =
        document_.locate(site.path, "$ref", [&] { return document_.resolve(site, site.json->at("$ref")); });
  }
  if (site.json->is_boolean()) return site.json->get<bool>() ? kAnything : kNothing;
  if (site.json->is_object() && !has_keywords(*site.json)) return kAnything;
  const auto [entry, is_new] = schemas_.emplace(site.json, kAnything);
  if (is_new) entry->second = of_factor({Factor::Kind::kSchema, std::move(site)});
  return entry->second;
}

Term Terms::of_constant(const Json& value, const std::string& path) {
  return of_factor({Factor::Kind::kConstant, {&value, path}});
}

Term Terms::negation(Term term) {
  if (term == kAnything || term == kNothing) return kAnything + kNothing - term;
  if (const auto known = negations_.find(term); known != negations_.end()) return known->second;
  const Term negated = of_factor({Factor::Kind::kNegation, {nullptr, path(term)}, term});
  negations_[negated] = term;
  return negations_[term] = negated;
}

Term Terms::both(Term a, Term b) {
  if (a == kNothing || b == kNothing) return kNothing;
  if (a == kAnything || a == b) return b;
  if (b == kAnything) return a;
  std::vector<uint32_t> factors;
  std::ranges::set_union(terms_[a], terms_[b], std::back_inserter(factors));
  for (const uint32_t index : factors) {
    const Factor& factor = factors_[index];
    if (factor.kind == Factor::Kind::kNegation && std::ranges::includes(factors, terms_[factor.negated]))
      return kNothing;
  }
  return number(factors);
}

const std::string& Terms::path(Term term) const {
  return term == kAnything ? document_.root().path : factors_[terms_[term].back()].site.path;
}

const Values& Terms::values(Term term) {
  if (const auto known = values_.find(term); known != values_.end()) return known->second;
  if (const auto failed = failures_.find(term); failed != failures_.end())
    std::rethrow_exception(failed->second);
  return *document_.locate(path(term), "", [&] {
    if (std::ranges::find(being_read_, term) != being_read_.end())
      throw FormatError("its $ref leads back to it, with no value in between");
    if (being_read_.size() >= kMaxNesting)
      throw LimitError("references and alternatives are nested more than {} deep", kMaxNesting);
    being_read_.push_back(term);
    const auto leave = [](std::vector<Term>* terms) { terms->pop_back(); };
    const std::unique_ptr<std::vector<Term>, decltype(leave)> reading(&being_read_);
    return &values_.emplace(term, read(term)).first->second;
  });
}

// Negations come last, since less is left to subtract from by then.
Values Terms::read(Term term) {
  const std::vector<uint32_t> indices(terms_[term].begin(), terms_[term].end());
  if (indices.size() == 1) {
    const Factor& factor = factors_[indices[0]];
    if (factor.kind == Factor::Kind::kNever) return {};
    if (factor.kind == Factor::Kind::kSchema) return read_keywords(*this, factor.site);
    if (factor.kind == Factor::Kind::kConstant)
      return read_constants(*this, {factor.site.json, 1}, factor.site.path);
  }
  Values result = Values::anything();
  for (const uint32_t index : indices) {
    if (factors_[index].kind != Factor::Kind::kNegation)
      result = intersect(*this, result, values(number({&index, 1})));
  }
  for (const uint32_t index : indices) {
    const Factor& factor = factors_[index];
    if (factor.kind != Factor::Kind::kNegation) continue;
    result = subtract(*this, result, values(factor.negated), {factor.site.path, "not"});
  }
  return result;
}

bool Terms::has_negation(Term term) const {
  return std::ranges::any_of(terms_[term],
                             [&](uint32_t index) { return factors_[index].kind == Factor::Kind::kNegation; });
}

bool Terms::is_surely_empty(Term term) {
  if (term == kAnything || term == kNothing || guesses_ >= kMaxGuessDepth) return term == kNothing;
  bool is_empty = false;
  ++guesses_;
  try {
    const Values& found = values(term);
    is_empty = found.empty() && found.is_exact();
  } catch (const FormatError&) {  // perhaps a cycle, which only the guess has closed
    work_ += 100;
  } catch (const Error&) {
    failures_[term] = std::current_exception();
  }
  --guesses_;
  return is_empty;
}

void Terms::spend(size_t work) {
  if ((work_ += work) > kMaxSchemaWork)
    throw LimitError("its alternatives take more than {} steps to combine", kMaxSchemaWork);
  CompileBudget::spend(16 * work);
}

}  // namespace suri::constraint
