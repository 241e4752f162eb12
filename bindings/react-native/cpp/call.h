// The arguments and results of the module's methods.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "handles.h"

namespace suri_react_native {

struct Call {
  jsi::Runtime& runtime;
  const std::shared_ptr<Dispatcher>& dispatcher;
  std::span<const jsi::Value> arguments;

  const jsi::Value& at(size_t index) const {
    if (index >= arguments.size()) throw Failure(SURI_ERROR_ARGUMENT, "an argument is missing");
    return arguments[index];
  }

  double number(size_t index) const { return at(index).asNumber(); }
  bool flag(size_t index) const { return at(index).asBool(); }
  std::string text(size_t index) const { return at(index).asString(runtime).utf8(runtime); }

  std::vector<suri_token> tokens(size_t index) const {
    const jsi::Array list = at(index).asObject(runtime).asArray(runtime);
    std::vector<suri_token> ids(list.size(runtime));
    for (size_t i = 0; i < ids.size(); ++i) {
      ids[i] = static_cast<suri_token>(list.getValueAtIndex(runtime, i).asNumber());
    }
    return ids;
  }

  template <class T>
  std::shared_ptr<T> handle(size_t index) const {
    return at(index).asObject(runtime).asHostObject<T>(runtime);
  }
  std::shared_ptr<suri_model> file(size_t index) const { return present(handle<Model>(index)->file); }
  std::shared_ptr<suri_engine> engine(size_t index) const { return present(handle<Model>(index)->engine); }
  std::shared_ptr<suri_stream> stream(size_t index) const { return present(handle<Stream>(index)->request); }

  // The first argument is the job's ticket.
  jsi::Value start(std::function<Outcome()> job) const {
    dispatcher->start(number(0), std::move(job));
    return jsi::Value::undefined();
  }

  jsi::Value json(const std::shared_ptr<suri_buffer>& buffer) const {
    const auto bytes = contents<uint8_t>(buffer);
    return jsi::String::createFromUtf8(runtime, bytes.data(), bytes.size());
  }

  // As JSON, since JavaScriptCore's runtime would cut a string at a zero byte.
  jsi::Value quoted(std::span<const char> characters) const {
    constexpr std::string_view kDigits = "0123456789abcdef";
    std::string out = "\"";
    for (const unsigned char byte : characters) {
      if (byte < ' ' || byte == '"' || byte == '\\') {
        out += {'\\', 'u', '0', '0', kDigits[byte / 16], kDigits[byte % 16]};
      } else {
        out += static_cast<char>(byte);
      }
    }
    return jsi::String::createFromUtf8(runtime, out + '"');
  }

  template <class T>
  jsi::Value numbers(std::span<const T> values) const {
    jsi::Array list(runtime, values.size());
    for (size_t i = 0; i < values.size(); ++i)
      list.setValueAtIndex(runtime, i, static_cast<double>(values[i]));
    return list;
  }

 private:
  template <class T>
  static std::shared_ptr<T> present(std::shared_ptr<T> pointer) {
    if (!pointer) throw Failure(SURI_ERROR_CLOSED, "the handle was released");
    return pointer;
  }
};

}  // namespace suri_react_native
