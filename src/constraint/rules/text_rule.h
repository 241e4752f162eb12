#pragma once

#include "constraint/languages/texts.h"
#include "constraint/rules/rule.h"

namespace suri::constraint {

struct TextOptions {
  bool is_json = false;        // with JSON's escapes, and up to and with the closing quote
  bool is_sealed = false;      // no plain character can come right after it
  bool takes_control = false;  // control tokens may come between its characters
};

// One of some texts. A call with an argument refuses those that are listed in that note.
class TextRule final : public Rule {
 public:
  TextRule(Texts texts, TextOptions options);

  // Whether every start of a text has endless ways to go on, so that refusing some leads to no dead end.
  bool can_refuse_listed() const { return lengths_.is_endless() && lengths_.texts().most == kUnbounded; }

  // Notes for the argument: a list of no texts, and a call's list with the text that the call ended on.
  static uint32_t empty_list(Notes& notes);
  static uint32_t extended_list(const Place& end, Notes& notes);

  void expand(const Place& place, Notes& notes, Moves& moves) const override;
  bool read(Place& place, uint8_t byte, Notes& notes) const override;
  std::optional<PlainView> plain_view(const Place& place, uint32_t longest_token) const override;

 private:
  class Reader;

  Lengths lengths_;
  TextOptions options_;
};

}  // namespace suri::constraint
