#include "base/json.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <unordered_map>
#include <vector>

#include "base/error.h"
#include "base/json_strings.h"
#include "base/text_file.h"

namespace suri {
namespace {

// A value of two bytes may take a hundred in memory. The largest tokenizers have two million.
constexpr size_t kMaxJsonValues = size_t{1} << 23;
constexpr size_t kMaxRequestParts = size_t{1} << 20;

// Counts without building anything: each value but the outermost follows a comma or an opening bracket.
void check_value_count(std::string_view text, const std::string& name, size_t* parts) {
  if (parts == nullptr && text.size() / 2 < kMaxJsonValues) return;
  size_t values = 1;
  bool is_first = false;  // in a list or an object
  for (size_t at = 0; at < text.size() && values <= kMaxJsonValues; ++at) {
    const char byte = text[at];
    if (static_cast<unsigned char>(byte) <= ' ') continue;
    if (byte == ',' || (is_first && byte != ']' && byte != '}')) ++values;
    is_first = byte == '[' || byte == '{';
    if (parts != nullptr && (is_first || byte == '"') && ++*parts > kMaxRequestParts) {
      throw LimitError("{}: JSON has more than the limit of {} strings, keys, lists and objects", name,
                       kMaxRequestParts);
    }
    if (byte == '"') at = std::min(end_of_json_string(text, at), text.size());
  }
  if (values > kMaxJsonValues)
    throw LimitError("{}: JSON has more than the limit of {} values", name, kMaxJsonValues);
}

// The library's own builder has no depth limit, and takes quadratic time over an ordered object's keys.
class Builder final : public Json::json_sax_t {
 public:
  explicit Builder(const std::string& name, LongStrings* lifted = nullptr) : name_(name), lifted_(lifted) {}

  Json build(std::string_view text) {
    Json::sax_parse(text, this);
    return std::move(root_);
  }

  bool null() override { return add(nullptr); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(number_integer_t value) override { return add(value); }
  bool number_unsigned(number_unsigned_t value) override { return add(value); }
  bool number_float(number_float_t value, const string_t& /*text*/) override { return add(value); }
  bool binary(binary_t& /*value*/) override { return false; }
  bool start_object(size_t /*size*/) override { return open(true); }
  bool start_array(size_t /*size*/) override { return open(false); }

  bool string(string_t& value) override {
    if (lifted_ != nullptr) lifted_->restore(value);
    return add(std::move(value));
  }

  bool key(string_t& key) override {
    if (lifted_ != nullptr) lifted_->restore(key);
    Frame& frame = frames_.back();
    const auto [entry, is_new] = frame.index.try_emplace(key, frame.keys.size());
    frame.current = entry->second;
    if (is_new) {
      frame.keys.push_back(std::move(key));
      frame.values.emplace_back();
    }
    return true;
  }

  bool end_object() override {
    Frame& frame = frames_.back();
    Json::object_t object;
    object.reserve(frame.keys.size());
    for (size_t i = 0; i < frame.keys.size(); ++i) {
      object.emplace_back(std::move(frame.keys[i]), std::move(frame.values[i]));
    }
    frames_.pop_back();
    return add(std::move(object));
  }

  bool end_array() override {
    Json array = std::move(frames_.back().values);
    frames_.pop_back();
    return add(std::move(array));
  }

  bool parse_error(size_t /*position*/, const std::string& /*token*/, const Json::exception& error) override {
    std::string_view cause = error.what();
    cause.remove_prefix(cause.find("] ") + 2);  // the library's error number
    throw FormatError("{}: not valid JSON: {}", name_,
                      cause.substr(0, cause.find("; last read")).substr(0, 200));
  }

 private:
  struct Frame {
    bool is_object = false;
    Json::array_t values;
    std::vector<std::string> keys;
    std::unordered_map<std::string, size_t> index;
    size_t current = 0;
  };

  bool open(bool is_object) {
    if (frames_.size() == kMaxJsonDepth) {
      throw LimitError("{}: JSON is nested deeper than the limit of {} levels", name_, kMaxJsonDepth);
    }
    frames_.emplace_back().is_object = is_object;
    return true;
  }

  bool add(Json value) {
    if (frames_.empty()) {
      root_ = std::move(value);
    } else if (Frame& frame = frames_.back(); frame.is_object) {
      frame.values[frame.current] = std::move(value);
    } else {
      frame.values.push_back(std::move(value));
    }
    return true;
  }

  const std::string& name_;
  LongStrings* lifted_;
  std::vector<Frame> frames_;
  Json root_;
};

void check_json_text(std::string_view text, const std::string& name, size_t* parts) {
  // The library takes a zero byte for the end of the text, and would ignore the rest.
  if (const size_t zero = text.find('\0'); zero != std::string_view::npos) {
    const bool is_wide = zero < 4 && text.find('\0', zero + 1) <= zero + 2;
    throw FormatError("{}: not valid JSON: byte {} is zero{}", name, zero,
                      is_wide ? ", as in UTF-16; it must be UTF-8" : "");
  }
  check_value_count(text, name, parts);
}

}  // namespace

Json parse_json(std::string_view text, const std::string& name) {
  check_json_text(text, name, nullptr);
  return Builder(name).build(text);
}

Json parse_request_json(std::string_view text, const std::string& name) {
  size_t parts = 0;
  return parse_request_json(text, name, parts);
}

Json parse_request_json(std::string_view text, const std::string& name, size_t& parts) {
  check_json_text(text, name, &parts);
  LongStrings lifted(text);
  if (lifted.empty()) return Builder(name).build(text);
  try {
    return Builder(name, &lifted).build(lifted.rest());
  } catch (const FormatError&) {
    return Builder(name).build(text);  // fails too, and gives the column in the whole text
  }
}

Json read_json_file(const std::string& path) { return parse_json(read_text_file(path), path); }

Json read_folder_json(const std::string& path) { return parse_json(read_folder_text(path), path); }

std::string dump(const Json& value) { return value.dump(-1, ' ', false, Json::error_handler_t::replace); }

}  // namespace suri
