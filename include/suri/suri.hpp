// suri.h for C++20: handles that release themselves, and errors as exceptions. The comments there hold here.
// A copy of an object shares its handle, and `get()` gives that for the functions of suri.h.
#pragma once

#include <suri/suri.h>

#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// The inner name keeps these apart from the library's own classes when it is linked statically.
namespace suri {
inline namespace v1 {

using Token = suri_token;

class Error : public std::runtime_error {
 public:
  explicit Error(suri_status status) : std::runtime_error(suri_last_error()), status_(status) {}
  suri_status status() const { return status_; }

 private:
  suri_status status_;
};

inline void check(suri_status status) {
  if (status != SURI_OK) throw Error(status);
}

template <class T>
class Handle {
 public:
  explicit Handle(T* adopted = nullptr) : handle_(adopted) {}
  Handle(const Handle& other) : handle_(other.handle_) { suri_retain(handle_); }
  Handle(Handle&& other) noexcept : handle_(std::exchange(other.handle_, nullptr)) {}
  Handle& operator=(Handle other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~Handle() { suri_release(handle_); }

  T* get() const { return handle_; }

 private:
  T* handle_;
};

namespace detail {

template <class T, class Function, class... Arguments>
T* make(Function function, Arguments... arguments) {
  T* handle = nullptr;
  check(function(arguments..., &handle));
  return handle;
}

template <class List, class Function, class... Arguments>
List list(Function function, Arguments... arguments) {
  const Handle<suri_buffer> buffer(make<suri_buffer>(function, arguments...));
  const auto* first = static_cast<const typename List::value_type*>(suri_buffer_data(buffer.get()));
  return List(first, first + suri_buffer_size(buffer.get()) / sizeof *first);
}

template <class Options>
Options sized(Options options) {
  options.size = sizeof options;
  return options;
}

inline const char* whole(const std::string& text) {
  if (text.find('\0') != std::string::npos)
    throw std::invalid_argument("a path or a request holds a zero byte");
  return text.c_str();
}

}  // namespace detail

inline std::string system_info() { return detail::list<std::string>(suri_system_info); }
inline std::string list_devices() { return detail::list<std::string>(suri_list_devices); }
inline std::string file_info(const std::string& path) {
  return detail::list<std::string>(suri_file_info, detail::whole(path));
}

// Here and below, the `size` of the options is set for you.
inline void quantize(const std::string& input, const std::string& output, const std::string& type,
                     suri_quantize_options options = {}) {
  options = detail::sized(options);
  check(suri_quantize(detail::whole(input), detail::whole(output), detail::whole(type), &options));
}

class Model : public Handle<suri_model> {
 public:
  explicit Model(const std::string& path, suri_model_options options = {})
      : Handle(detail::make<suri_model>(suri_model_open, detail::whole(path),
                                        &(options = detail::sized(options)))) {}

  std::string info() const { return detail::list<std::string>(suri_model_info, get()); }
  std::string plan(suri_load_options options = {}) const {
    return detail::list<std::string>(suri_plan, get(), &(options = detail::sized(options)));
  }
  std::string format_chat(const std::string& request) const {
    return detail::list<std::string>(suri_format_chat, get(), detail::whole(request));
  }

  std::vector<Token> tokenize(std::string_view text, uint32_t flags = SURI_TOKENIZE_ADD_SPECIAL) const {
    return detail::list<std::vector<Token>>(suri_tokenize, get(), text.data(), text.size(), flags);
  }
  std::string detokenize(std::span<const Token> tokens, uint32_t flags = 0) const {
    return detail::list<std::string>(suri_detokenize, get(), tokens.data(), tokens.size(), flags);
  }
  suri_token_info describe(Token token) const {
    auto info = detail::sized(suri_token_info{});
    check(suri_token_describe(get(), token, &info));
    return info;
  }
};

// What it gives are copies, so `stream.result().text()` is safe to keep.
class Result : public Handle<suri_result> {
 public:
  using Handle::Handle;

  size_t index() const { return suri_result_index(get()); }
  suri_finish finish() const { return suri_result_finish(get()); }
  std::string text() const { return copy<std::string>(suri_result_text); }
  std::string reasoning() const { return copy<std::string>(suri_result_reasoning); }
  std::vector<Token> tokens() const { return copy<std::vector<Token>>(suri_result_tokens); }
  std::vector<float> embedding() const { return copy<std::vector<float>>(suri_result_embedding); }
  std::string json() const { return detail::list<std::string>(suri_result_json, get()); }

 private:
  template <class List>
  List copy(const typename List::value_type* (*items)(const suri_result*, size_t*)) const {
    size_t count = 0;
    const auto* first = items(get(), &count);
    return List(first, first + count);
  }
};

class Stream : public Handle<suri_stream> {
 public:
  using Handle::Handle;

  // Empty if the time runs out or the stream is done.
  std::optional<Result> next(int32_t timeout_ms = -1) const {
    Result piece(detail::make<suri_result>(suri_stream_next, get(), timeout_ms));
    return piece.get() != nullptr ? std::optional(std::move(piece)) : std::nullopt;
  }
  Result result(size_t index = 0) const {
    return Result(detail::make<suri_result>(suri_stream_result, get(), index));
  }
  size_t result_count() const { return suri_stream_result_count(get()); }
  bool is_done() const { return suri_stream_is_done(get()); }
  void cancel() const { suri_stream_cancel(get()); }
};

class Adapter : public Handle<suri_adapter> {
 public:
  using Handle::Handle;

  int32_t id() const { return suri_adapter_id(get()); }
  suri_adapter_use scaled(float scale = 1) const { return {get(), scale}; }  // it holds no reference
};

class Engine : public Handle<suri_engine> {
 public:
  explicit Engine(const Model& model, suri_load_options options = {})
      : Handle(detail::make<suri_engine>(suri_engine_create, model.get(),
                                         &(options = detail::sized(options)))) {}

  std::string info() const { return detail::list<std::string>(suri_engine_info, get()); }
  Stream generate(const std::string& request) const { return start(suri_generate, request); }
  Stream embed(const std::string& request) const { return start(suri_embed, request); }
  Stream rerank(const std::string& request) const { return start(suri_rerank, request); }
  std::string tokenize(const std::string& request) const {
    return detail::list<std::string>(suri_engine_tokenize, get(), detail::whole(request));
  }

  Adapter load_adapter(const std::string& path, suri_adapter_options options = {}) const {
    return Adapter(detail::make<suri_adapter>(suri_engine_load_adapter, get(), detail::whole(path),
                                              &(options = detail::sized(options))));
  }
  void set_adapters(const std::vector<suri_adapter_use>& uses) const {
    check(suri_engine_set_adapters(get(), uses.data(), uses.size()));
  }

  void set_projector(const std::string& path, int32_t image_min_tokens = 0,
                     int32_t image_max_tokens = 0) const {
    check(suri_engine_set_projector(get(), detail::whole(path), image_min_tokens, image_max_tokens));
  }
  void load_projector(const std::string& path, suri_projector_options options = {}) const {
    check(suri_engine_load_projector(get(), detail::whole(path), &(options = detail::sized(options))));
  }
  void release_projector() const { check(suri_engine_set_projector(get(), nullptr, 0, 0)); }

  size_t save_state(const std::string& path, const Stream& stream = Stream(), size_t most_tokens = 0) const {
    size_t saved = 0;
    check(suri_engine_save_state(get(), detail::whole(path), stream.get(), most_tokens, &saved));
    return saved;
  }
  std::vector<Token> load_state(const std::string& path) const {
    return detail::list<std::vector<Token>>(suri_engine_load_state, get(), detail::whole(path));
  }
  void clear_cache() const { check(suri_engine_clear_cache(get())); }
  void close() const { suri_engine_close(get()); }

 private:
  Stream start(decltype(suri_generate)* function, const std::string& request) const {
    return Stream(detail::make<suri_stream>(function, get(), detail::whole(request)));
  }
};

class Sequence : public Handle<suri_sequence> {
 public:
  using Handle::Handle;

  Sequence fork() const { return Sequence(detail::make<suri_sequence>(suri_sequence_fork, get())); }
  size_t length() const { return suri_sequence_length(get()); }
  std::vector<Token> tokens() const { return detail::list<std::vector<Token>>(suri_sequence_tokens, get()); }
  std::vector<int32_t> positions() const {
    return detail::list<std::vector<int32_t>>(suri_sequence_positions, get());
  }

  void truncate(size_t length) const { check(suri_sequence_truncate(get(), length)); }
  void rewind(size_t length) const { check(suri_sequence_rewind(get(), length)); }
  void snapshot() const { check(suri_sequence_snapshot(get())); }
  void remove(size_t first, size_t end) const { check(suri_sequence_remove(get(), first, end)); }
  void shift(size_t first, size_t end, int32_t distance) const {
    check(suri_sequence_shift(get(), first, end, distance));
  }
  void divide(size_t first, size_t end, int32_t divisor) const {
    check(suri_sequence_divide(get(), first, end, divisor));
  }
  void save(const std::string& path) const { check(suri_sequence_save(get(), detail::whole(path))); }

  // For a batch, with a row for each of the last `outputs` tokens. The tokens must outlive it.
  suri_input input(std::span<const Token> tokens, size_t outputs = 1) const {
    auto made = detail::sized(suri_input{});
    made.sequence = get();
    made.tokens = tokens.data();
    made.count = tokens.size();
    made.first_output = tokens.size() - outputs;
    made.outputs = outputs;
    return made;
  }
};

class Context : public Handle<suri_context> {
 public:
  explicit Context(const Model& model, suri_load_options options = {})
      : Handle(detail::make<suri_context>(suri_context_create, model.get(),
                                          &(options = detail::sized(options)))) {}

  std::string info() const { return detail::list<std::string>(suri_context_info, get()); }
  Sequence new_sequence() const { return Sequence(detail::make<suri_sequence>(suri_sequence_create, get())); }
  Sequence load_sequence(const std::string& path) const {
    return Sequence(detail::make<suri_sequence>(suri_sequence_load, get(), detail::whole(path)));
  }

  Adapter load_adapter(const std::string& path, suri_adapter_options options = {}) const {
    return Adapter(detail::make<suri_adapter>(suri_context_load_adapter, get(), detail::whole(path),
                                              &(options = detail::sized(options))));
  }
  void set_adapters(const std::vector<suri_adapter_use>& uses) const {
    check(suri_context_set_adapters(get(), uses.data(), uses.size()));
  }

  size_t width(suri_output output = SURI_OUTPUT_LOGITS) const {
    size_t floats = 0;
    check(suri_output_width(get(), output, &floats));
    return floats;
  }

  // Gives the rows, one after another.
  std::vector<float> decode(std::span<const suri_input> inputs,
                            suri_output output = SURI_OUTPUT_LOGITS) const {
    size_t count = 0;
    for (const suri_input& input : inputs) count += input.outputs <= input.count ? input.outputs : 0;
    std::vector<float> rows(count * width(output));
    check(suri_decode(get(), inputs.data(), inputs.size(), output, rows.data(), rows.size()));
    return rows;
  }
  std::vector<float> decode(const suri_input& input, suri_output output = SURI_OUTPUT_LOGITS) const {
    return decode(std::span(&input, 1), output);
  }
};

class Sampler : public Handle<suri_sampler> {
 public:
  explicit Sampler(const Model& model, const std::string& settings = "{}")
      : Handle(detail::make<suri_sampler>(suri_sampler_create, model.get(), detail::whole(settings))) {}

  Token pick(std::span<float> logits, std::span<const Token> history, int32_t position) const {
    Token token = 0;
    check(suri_sampler_pick(get(), logits.data(), logits.size(), history.data(), history.size(), position,
                            &token));
    return token;
  }
};

// A single sampler, as in `sample(suri_sample_top_k, list, 40)`.
template <class Function, class... Arguments>
void sample(Function function, std::vector<suri_candidate>& list, Arguments... arguments) {
  size_t count = list.size();
  check(function(list.data(), &count, arguments...));
  list.resize(count);
}

inline Token draw(std::span<const suri_candidate> list, uint64_t seed, uint64_t counter) {
  size_t index = 0;
  check(suri_sample_draw(list.data(), list.size(), seed, counter, &index));
  return list[index].token;
}

class Grammar : public Handle<suri_grammar> {
 public:
  Grammar(const Model& model, const std::string& constraint)
      : Handle(detail::make<suri_grammar>(suri_grammar_create, model.get(), detail::whole(constraint))) {}

  void mask(std::span<float> logits) const { check(suri_grammar_mask(get(), logits.data(), logits.size())); }
  void mask(std::span<suri_candidate> list) const {
    check(suri_grammar_mask_candidates(get(), list.data(), list.size()));
  }
  void accept(Token token) const { check(suri_grammar_accept(get(), token)); }
  void reset() const { check(suri_grammar_reset(get())); }
  bool is_complete() const { return suri_grammar_is_complete(get()); }
};

}  // namespace v1
}  // namespace suri
