#include "chat/variables.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.h"

namespace suri {
namespace {

// The limits grow with the input: a runaway template stops soon, and a long conversation still fits.
// The input's size counts the bytes of its strings, and kBytesPerInputValue for each value.
constexpr int64_t kBytesPerInputValue = 64;
constexpr int64_t kBaseSteps = 40'000'000;
constexpr int64_t kStepsPerInputByte = 16;
constexpr int64_t kBaseMemoryBytes = int64_t{128} << 20;
constexpr int64_t kMemoryPerInputByte = 16;
constexpr int64_t kBaseTextBytes = int64_t{16} << 20;
constexpr int64_t kTextPerInputByte = 8;
// Several real templates search the whole conversation once for each message.
constexpr int64_t kStepsPerMessagePair = 16;
constexpr int64_t kMaxPairedMessages = 16'384;

constexpr jinja::Origin kFromOtherUserText = -1;

// Templates build control tokens from roles, as in '<|' + role + '|>', so such a role counts as their own.
bool is_plain_word(const Json& role) {
  const auto is_plain = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
  };
  const auto* text = role.get_ptr<const std::string*>();
  return text != nullptr && std::all_of(text->begin(), text->end(), is_plain);
}

class VariableImporter {
 public:
  TemplateVariables run(const Json& variables) {
    jinja::Table table;
    for (const auto& [name, value] : variables.get_ref<const Json::object_t&>()) {
      table.set(jinja::Text(name), import_variable(name, value));
    }
    const int64_t paired = std::min(message_count_, kMaxPairedMessages);
    return {std::move(table),
            {.steps = kBaseSteps + kStepsPerInputByte * size_ + kStepsPerMessagePair * paired * paired,
             .memory_bytes = kBaseMemoryBytes + kMemoryPerInputByte * size_,
             .text_bytes = std::min(kBaseTextBytes + kTextPerInputByte * size_, jinja::kMaxTextBytes)}};
  }

 private:
  jinja::Value import_variable(const std::string& name, const Json& value) {
    if (name == "messages" && value.is_array()) {
      jinja::Vector<jinja::Value> messages;
      for (const Json& message : value) {
        const auto origin = static_cast<jinja::Origin>(message_count_++);
        messages.push_back(message.is_object() ? import_object(message, origin, true)
                                               : import_value(message, origin));
      }
      return jinja::list_of(std::move(messages));
    }
    const bool from_user = name == "messages" || name == "tools" || name == "documents";
    return import_value(value, from_user ? kFromOtherUserText : jinja::kFromTemplate);
  }

  jinja::Text import_text(const std::string& text, jinja::Origin origin) {
    size_ += std::ssize(text);
    return jinja::Text(text, origin);
  }

  jinja::Value import_object(const Json& object, jinja::Origin origin, bool is_message) {
    jinja::Table table;
    for (const auto& [key, value] : object.get_ref<const Json::object_t&>()) {
      const bool is_plain_role = is_message && key == "role" && is_plain_word(value);
      table.set(import_text(key, origin), import_value(value, is_plain_role ? jinja::kFromTemplate : origin));
    }
    return jinja::make<jinja::Dict>(std::move(table));
  }

  jinja::Value import_value(const Json& value, jinja::Origin origin) {
    const jinja::DepthGuard guard(depth_, kMaxJsonDepth, "a template's variables");
    size_ += kBytesPerInputValue;
    if (value.is_string()) return import_text(value.get_ref<const std::string&>(), origin);
    if (value.is_object()) return import_object(value, origin, false);
    if (value.is_boolean()) return value.get<bool>();
    if (value.is_number_unsigned()) return jinja::Integer{value.get<uint64_t>()};
    if (value.is_number_integer()) return value.get<int64_t>();
    if (value.is_number_float()) return value.get<double>();
    if (!value.is_array()) return {};
    jinja::Vector<jinja::Value> items;
    items.reserve(value.size());
    for (const Json& item : value) items.push_back(import_value(item, origin));
    return jinja::list_of(std::move(items));
  }

  int64_t size_ = 0;
  int64_t message_count_ = 0;
  int depth_ = 0;
};

}  // namespace

TemplateVariables import_variables(const Json& variables) {
  if (!variables.is_object()) {
    throw ArgumentError("a template's variables must be a JSON object, not {}", variables.type_name());
  }
  return VariableImporter().run(variables);
}

}  // namespace suri
