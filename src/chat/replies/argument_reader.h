#pragma once

#include "chat/replies/phrase.h"
#include "constraint/schema/schema.h"

namespace suri {

// Turns a call's arguments from a model's notation into JSON, as they arrive.
class ArgumentReader {
 public:
  ArgumentReader(const Notation& notation, const Tool& tool)
      : outer_(notation), schema_(*tool.parameters, tool.name) {}

  // Takes what it can. kYes once the arguments are whole, and kNo if they never will be.
  Fit read(Unread& input, std::string& json);

 private:
  // Each step takes one thing from the input, and chooses the next.
  using Step = Fit (ArgumentReader::*)(Unread&, std::string&);

  Fit open_arguments(Unread& input, std::string& json);
  Fit member_or_close(Unread& input, std::string& json);
  Fit key(Unread& input, std::string& json);
  Fit assign(Unread& input, std::string& json);
  Fit argument(Unread& input, std::string& json);
  Fit doubtful_argument(Unread& input, std::string& json);
  Fit close_argument(Unread& input, std::string& json);
  Fit value(Unread& input, std::string& json);
  Fit string(Unread& input, std::string& json);

  Fit go_to(Step step);
  Fit open(char bracket, std::string& json);
  Fit open_string(const Quotes& quotes, std::string& json);
  Fit end_value();
  bool is_outermost() const { return brackets_.size() == 1 && outer_.inner != nullptr; }
  const Notation& inner() const { return outer_.inner != nullptr ? *outer_.inner : outer_; }
  const Notation& notation() const { return is_outermost() ? outer_ : inner(); }

  const Notation& outer_;
  Schema schema_;
  Step step_ = &ArgumentReader::open_arguments;
  std::string brackets_;  // those that will close what is open, in JSON
  bool is_first_ = true;
  const Quotes* quotes_ = nullptr;  // of the string being read
  std::string key_;
  std::string doubtful_;
};

}  // namespace suri
