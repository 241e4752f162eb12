#include "constraint/schema/document.h"

#include <filesystem>
#include <nlohmann/json.hpp>

#include "constraint/compile_budget.h"
#include "constraint/cursor.h"
#include "constraint/limits.h"

namespace suri::constraint {
namespace {

struct HasPlace {};

template <class Base>
struct PlacedError : Base, HasPlace {
  explicit PlacedError(const std::string& message) : Base("{}", message) {}
};

// Without the fragment.
std::string join_uri(const std::string& base, std::string_view reference) {
  reference = reference.substr(0, reference.find('#'));
  if (reference.empty()) return base;
  const size_t colon = reference.find(':');
  if (colon < reference.find('/')) return std::string(reference);
  if (reference.starts_with("//")) return base.substr(0, base.find(':') + 1).append(reference);
  CompileBudget::spend(32 * (base.size() + reference.size()));
  const size_t authority = base.find("://");
  const size_t path = authority == base.npos ? 0 : std::min(base.find('/', authority + 3), base.size());
  const std::filesystem::path folder = std::filesystem::path("/" + base.substr(path)).parent_path();
  return base.substr(0, path) + (folder / reference).lexically_normal().string();
}

std::string fragment_of(std::string_view reference) {
  const size_t mark = reference.find('#');
  std::string fragment;
  for (Cursor cursor(mark == reference.npos ? "" : reference.substr(mark + 1)); !cursor.at_end();) {
    const size_t start = cursor.offset();
    const std::optional<char32_t> code = cursor.skip("%") ? cursor.take_hex(2) : std::nullopt;
    if (!code) cursor.move_to(start + 1);
    fragment += code ? static_cast<char>(*code) : cursor.since(start)[0];
  }
  return fragment;
}

std::string unescape_step(std::string_view step) {
  std::string plain;
  for (size_t at = 0; at < step.size(); ++at) {
    const bool is_escape = step[at] == '~' && at + 1 < step.size();
    plain += !is_escape ? step[at] : step[++at] == '1' ? '/' : '~';
  }
  return plain;
}

void spend_on_copy(const Site& site) { CompileBudget::spend((site.path.size() + site.base.size()) / 2); }

}  // namespace

Document::Document(const Json& root, std::string name) : name_(std::move(name)), root_{&root, "#"} {
  if (const auto dialect = root.find("$schema"); dialect != root.end() && dialect->is_string()) {
    for (const int draft : {3, 4, 6, 7}) {
      if (dialect->get_ref<const std::string&>().find(fmt::format("draft-0{}", draft)) != std::string::npos)
        draft_ = draft;
    }
  }
  locate(root_.path, "", [&] {
    if (const std::string* id = id_of(root)) root_.base = join_uri("", *id);
    named_.emplace(root_.base, root_);
    index(root_);
  });
}

const std::string* Document::id_of(const Json& schema) const {
  if (!schema.is_object() ||
      (references_stand_alone() && member(schema, "$ref") != nullptr && &schema != root_.json))
    return nullptr;
  const Json* id = member(schema, "$id");
  if (id == nullptr && (draft_ <= 4 || member(*root_.json, "$schema") == nullptr)) id = member(schema, "id");
  return id == nullptr ? nullptr : id->get_ptr<const std::string*>();
}

Site Document::child(const Site& parent, std::string_view key, const Json& value) const {
  Site site{&value, parent.path + '/', parent.base};
  for (const char byte : key)
    site.path += byte == '~' ? "~0" : byte == '/' ? "~1" : std::string_view(&byte, 1);
  if (const std::string* id = id_of(value)) {
    CompileBudget::spend(id->size());
    site.base = join_uri(parent.base, *id);
  }
  spend_on_copy(site);
  if (site.path.size() + site.base.size() > kMaxSiteBytes) {
    throw PlacedError<LimitError>(describe(
        site.path, "", fmt::format("its path and $id are longer than the limit of {} bytes", kMaxSiteBytes)));
  }
  return site;
}

void Document::index(const Site& site) {
  if (const std::string* id = id_of(*site.json)) {
    const std::string anchor = fragment_of(*id);
    named_.emplace(anchor.empty() ? site.base : site.base + '#' + anchor, site);
  }
  // In these, the keys are names and not keywords.
  const bool holds_names = site.path.ends_with("roperties") || site.path.ends_with("/definitions") ||
                           site.path.ends_with("/$defs");
  for (const auto& [key, value] : site.json->items()) {
    if ((key == "$anchor" || key == "$dynamicAnchor") && value.is_string())
      named_.emplace(site.base + '#' + value.get<std::string>(), site);
    const bool is_data = key == "enum" || key == "const" || key == "default" || key == "examples";
    if (value.is_structured() && (holds_names || !is_data)) index(child(site, key, value));
  }
}

const Json* Document::member(const Json& parent, const std::string& step) const {
  if (parent.is_array()) {
    Cursor digits(step);
    const uint32_t index = digits.take_number().value_or(kUnbounded);
    return index < parent.size() && digits.at_end() ? &parent[index] : nullptr;
  }
  if (!parent.is_object()) return nullptr;
  constexpr size_t kFewKeys = 16;
  if (parent.size() <= kFewKeys) return parent.contains(step) ? &parent[step] : nullptr;
  auto& members = members_[&parent];
  if (members.empty()) {
    for (const auto& [key, value] : parent.get_ref<const Json::object_t&>()) members.emplace(key, &value);
  }
  const auto found = members.find(step);
  return found == members.end() ? nullptr : found->second;
}

Site Document::resolve(const Site& from, const Json& reference) const {
  if (!reference.is_string()) throw FormatError("expected a string, not {}", reference.type_name());
  const auto& text = reference.get_ref<const std::string&>();
  CompileBudget::spend(2 * text.size());
  spend_on_copy(from);
  const std::string uri = join_uri(from.base, text);
  const std::string fragment = fragment_of(text);
  const bool is_pointer = fragment.empty() || fragment[0] == '/';
  const auto found = named_.find(is_pointer ? uri : uri + '#' + fragment);
  if (found == named_.end())
    throw UnsupportedError("{} is not in this schema, and nothing is fetched", quote(text));
  Site site = found->second;
  for (size_t start = 0; is_pointer && start < fragment.size();) {
    const size_t end = std::min(fragment.find('/', start + 1), fragment.size());
    const std::string step = unescape_step(fragment.substr(start + 1, end - start - 1));
    const Json* value = member(*site.json, step);
    if (value == nullptr) throw FormatError("{} points to nothing", quote(text));
    site = child(site, step, *value);
    start = end;
  }
  return site;
}

std::string Document::describe(std::string_view path, std::string_view keyword,
                               std::string_view cause) const {
  constexpr size_t kShownBytes = 110;  // `quote` would cut off the end, which says the most
  const std::string shown = path.size() <= kShownBytes
                                ? std::string(path)
                                : "..." + std::string(path.substr(path.size() - kShownBytes));
  return fmt::format("{}: {} at {}: {}", name_, keyword.empty() ? "the schema" : keyword, quote(shown),
                     cause);
}

void Document::refuse(std::string_view path, std::string_view keyword, std::string_view cause) const {
  throw PlacedError<UnsupportedError>(describe(path, keyword, cause));
}

void Document::rethrow_at(std::string_view path, std::string_view keyword) const {
  try {
    throw;
  } catch (const HasPlace&) {
    throw;
  } catch (const LimitError& error) {
    throw PlacedError<LimitError>(describe(path, keyword, error.what()));
  } catch (const UnsupportedError& error) {
    throw PlacedError<UnsupportedError>(describe(path, keyword, error.what()));
  } catch (const Error& error) {
    throw PlacedError<FormatError>(describe(path, keyword, error.what()));
  }
}

}  // namespace suri::constraint
