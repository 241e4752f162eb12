#pragma once

#include <deque>
#include <exception>

#include "constraint/interner.h"
#include "constraint/schema/document.h"
#include "constraint/schema/values.h"

namespace suri::constraint {

// The terms of one schema. Equal ones share a number, and each is read once, when its values are first
// wanted.
class Terms {
 public:
  Terms(const Json& root, std::string name);

  const Document& document() const { return document_; }

  Term of_schema(Site site);
  Term of_constant(const Json& value, const std::string& path);  // which must outlive the terms
  Term negation(Term term);
  Term both(Term a, Term b);

  const Values& values(Term term);
  const std::string& path(Term term) const;
  bool has_negation(Term term) const;

  // False where that is not known, as within a cycle.
  bool is_surely_empty(Term term);

  // Throws LimitError past kMaxSchemaWork in all.
  void spend(size_t work);

 private:
  struct Factor {
    enum class Kind { kNever, kSchema, kConstant, kNegation };

    Kind kind;
    Site site;
    Term negated = kAnything;
  };

  Term of_factor(Factor factor);
  Term number(std::span<const uint32_t> factors);
  Values read(Term term);

  Document document_;
  std::deque<Factor> factors_;
  std::map<const Json*, Term> schemas_;
  std::map<Term, Term> negations_;
  Interner<uint32_t> terms_;  // sorted indices of factors
  std::map<Term, Values> values_;
  std::map<Term, std::exception_ptr> failures_;  // of guesses, for when the term is really needed
  std::vector<Term> being_read_;
  int guesses_ = 0;  // calls of `is_surely_empty` under way
  size_t work_ = 0;
};

}  // namespace suri::constraint
