#pragma once

#include <map>
#include <string>
#include <unordered_map>

#include "base/error.h"
#include "base/json.h"

namespace suri::constraint {

// A subschema, and where it is.
struct Site {
  const Json* json;
  std::string path;  // "#", then a JSON pointer
  std::string base;  // the URI that its references are relative to
};

// A schema's text: its subschemas, and what their references point to.
class Document {
 public:
  // `name` is the file or the field that messages name. The JSON must outlive it.
  Document(const Json& root, std::string name);

  const std::string& name() const { return name_; }
  const Site& root() const { return root_; }

  // Up to draft 7, the keywords beside a "$ref" do not count.
  bool references_stand_alone() const { return draft_ <= 7; }

  // A member of an object, or of an array by its index.
  Site child(const Site& parent, std::string_view key, const Json& value) const;
  Site resolve(const Site& from, const Json& reference) const;

  // Runs `body`, and puts the place and the keyword before the message of an error that has none yet.
  template <class Body>
  auto locate(std::string_view path, std::string_view keyword, Body body) const {
    try {
      return body();
    } catch (const Error&) {
      rethrow_at(path, keyword);
    }
  }
  [[noreturn]] void refuse(std::string_view path, std::string_view keyword,
                           std::string_view cause = "it cannot be enforced") const;

 private:
  std::string describe(std::string_view path, std::string_view keyword, std::string_view cause) const;
  [[noreturn]] void rethrow_at(std::string_view path, std::string_view keyword) const;
  const std::string* id_of(const Json& schema) const;
  void index(const Site& site);
  const Json* member(const Json& parent, const std::string& step) const;

  std::string name_;
  int draft_ = 2020;
  Site root_;
  std::map<std::string, Site> named_;  // by URI, with "#anchor" for an anchor
  // Of large objects, since the JSON's own search is linear.
  mutable std::map<const Json*, std::unordered_map<std::string_view, const Json*>> members_;
};

}  // namespace suri::constraint
