// Conversions between JavaScript and C++. The TypeScript side has checked what users pass.
#pragma once

#define NAPI_VERSION 8
#include <node_api.h>
#include <suri/suri.h>

#include <array>
#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace addon {

struct Failure : std::runtime_error {
  Failure(suri_status status, const char* message) : std::runtime_error(message), status(status) {}
  suri_status status;
};

inline void check(suri_status status) {
  if (status != SURI_OK) throw Failure(status, suri_last_error());
}

inline void check(napi_status status) {
  if (status != napi_ok) throw Failure(SURI_ERROR_OTHER, "a Node-API call failed");
}

// Calls a function of the library whose last parameter gets a new handle.
template <typename Made, typename Function, typename... Arguments>
std::shared_ptr<Made> make(Function function, Arguments... arguments) {
  Made* made = nullptr;
  check(function(arguments..., &made));
  return {made, suri_release};
}

inline napi_value to_js(napi_env env, std::string_view text) {
  napi_value value = nullptr;
  check(napi_create_string_utf8(env, text.data(), text.size(), &value));
  return value;
}

inline napi_value to_js(napi_env env, double number) {
  napi_value value = nullptr;
  check(napi_create_double(env, number, &value));
  return value;
}

inline napi_value to_js(napi_env env, const std::shared_ptr<suri_buffer>& text) {
  return to_js(env, {static_cast<const char*>(suri_buffer_data(text.get())), suri_buffer_size(text.get())});
}

inline napi_value undefined(napi_env env) {
  napi_value value = nullptr;
  check(napi_get_undefined(env, &value));
  return value;
}

inline napi_value array_buffer(napi_env env, const void* data, size_t size) {
  napi_value value = nullptr;
  void* copy = nullptr;
  check(napi_create_arraybuffer(env, size, &copy, &value));
  if (size > 0) std::memcpy(copy, data, size);
  return value;
}

// The exception that is being handled, as an error. Null once JavaScript can no longer run.
inline napi_value current_error(napi_env env) noexcept {
  static constexpr std::array kCodes = {"SURI_ERROR_OTHER",       "SURI_ERROR_ARGUMENT", "SURI_ERROR_FORMAT",
                                        "SURI_ERROR_UNSUPPORTED", "SURI_ERROR_LIMIT",    "SURI_ERROR_IO",
                                        "SURI_ERROR_CANCELLED",   "SURI_ERROR_CLOSED"};
  size_t status = 0;
  napi_value message = nullptr;
  try {
    throw;
  } catch (const std::exception& error) {
    if (const auto* failure = dynamic_cast<const Failure*>(&error)) status = failure->status;
    napi_create_string_utf8(env, error.what(), NAPI_AUTO_LENGTH, &message);
  }
  napi_value code = nullptr;
  napi_value error = nullptr;
  napi_create_string_utf8(env, kCodes[status < kCodes.size() ? status : 0], NAPI_AUTO_LENGTH, &code);
  (status == SURI_ERROR_ARGUMENT ? napi_create_range_error : napi_create_error)(env, code, message, &error);
  return error;
}

// What JavaScript holds of a native object. Work in flight has its own share of it.
using Slot = std::shared_ptr<void>;

inline napi_value wrap(napi_env env, Slot object) {
  auto slot = std::make_unique<Slot>(std::move(object));
  const auto finalize = [](napi_env, void* data, void*) { delete static_cast<Slot*>(data); };
  napi_value value = nullptr;
  check(napi_create_external(env, slot.get(), finalize, nullptr, &value));
  slot.release();  // NOLINT(bugprone-unused-return-value): the finalizer owns it now
  return value;
}

struct Value {
  napi_env env;
  napi_value raw;

  bool is_missing() const {
    napi_valuetype type = napi_undefined;
    check(napi_typeof(env, raw, &type));
    return type == napi_undefined || type == napi_null;
  }

  Value operator[](const char* key) const {
    Value field{env, nullptr};
    check(napi_get_named_property(env, raw, key, &field.raw));
    return field;
  }

  std::string text() const {
    size_t size = 0;
    check(napi_get_value_string_utf8(env, raw, nullptr, 0, &size));
    std::string text(size, '\0');
    check(napi_get_value_string_utf8(env, raw, text.data(), size + 1, &size));
    return text;
  }

  std::optional<std::string> optional_text() const {
    return is_missing() ? std::nullopt : std::optional(text());
  }

  double number() const {
    double number = 0;
    check(napi_get_value_double(env, raw, &number));
    return number;
  }

  bool flag() const {
    bool flag = false;
    check(napi_get_value_bool(env, raw, &flag));
    return flag;
  }

  std::vector<Value> items() const {
    uint32_t count = 0;
    check(napi_get_array_length(env, raw, &count));
    std::vector<Value> items(count, {env, nullptr});
    for (uint32_t index = 0; index < count; ++index)
      check(napi_get_element(env, raw, index, &items[index].raw));
    return items;
  }

  // Of an Int32Array.
  std::vector<suri_token> tokens() const {
    size_t count = 0;
    void* data = nullptr;
    check(napi_get_typedarray_info(env, raw, nullptr, &count, &data, nullptr, nullptr));
    const auto* first = static_cast<const suri_token*>(data);
    return {first, first + count};
  }

  Slot& slot() const {
    void* slot = nullptr;
    check(napi_get_value_external(env, raw, &slot));
    return *static_cast<Slot*>(slot);
  }

  template <typename Held>
  std::shared_ptr<Held> held() const {
    if (!slot()) throw Failure(SURI_ERROR_CLOSED, "the context was released");
    return std::static_pointer_cast<Held>(slot());
  }
};

using Arguments = std::array<Value, 4>;

// Makes a Node-API callback of a function that may throw.
template <napi_value (*function)(napi_env, const Arguments&)>
napi_value exported(napi_env env, napi_callback_info info) noexcept {
  try {
    std::array<napi_value, std::tuple_size_v<Arguments>> raw{};
    size_t count = raw.size();
    check(napi_get_cb_info(env, info, &count, raw.data(), nullptr, nullptr));
    return function(env, {{{env, raw[0]}, {env, raw[1]}, {env, raw[2]}, {env, raw[3]}}});
  } catch (const std::exception&) {
    napi_throw(env, current_error(env));
    return nullptr;
  }
}

}  // namespace addon
