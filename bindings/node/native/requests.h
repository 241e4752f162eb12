// Requests, their streams, and the cache that they leave.
#pragma once

#include "threads.h"

namespace addon {

struct Stream {
  Stream() = default;
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream() {
    if (!news) return;
    suri_stream_on_news(handle.get(), nullptr, nullptr);
    news->close();
  }

  std::shared_ptr<suri_stream> handle;
  std::shared_ptr<Channel> news;
};

template <suri_status (*function)(suri_engine*, const char*, suri_stream**)>
napi_value submit(napi_env env, const Arguments& given) {
  return in_background(env, [engine = given[0].held<suri_engine>(), request = given[1].text()]() -> Answer {
    auto stream = std::make_shared<Stream>();
    stream->handle = make<suri_stream>(function, engine.get(), request.c_str());
    return [stream](napi_env env) { return wrap(env, stream); };
  });
}

inline napi_value watch(napi_env, const Arguments& given) {
  const auto stream = given[0].held<Stream>();
  stream->news = Channel::open(given[1], true);
  suri_stream_on_news(
      stream->handle.get(), [](void* data) { static_cast<Channel*>(data)->send(0); }, stream->news.get());
  return nullptr;
}

// Never waits. A piece is JSON with its embedding; or, if the caller needs no more and it is not the last,
// just its text, which is much quicker.
inline napi_value next(napi_env env, const Arguments& given) {
  const auto piece = make<suri_result>(suri_stream_next, given[0].held<Stream>()->handle.get(), 0);
  if (!piece) return nullptr;
  if (given[1].flag() && suri_result_finish(piece.get()) == SURI_FINISH_NONE) {
    size_t size = 0;
    const char* text = suri_result_text(piece.get(), &size);
    return to_js(env, {text, size});
  }
  napi_value read = nullptr;
  check(napi_create_object(env, &read));
  const auto json = make<suri_buffer>(suri_result_json, piece.get());
  check(napi_set_named_property(env, read, "json", to_js(env, json)));
  size_t count = 0;
  const float* floats = suri_result_embedding(piece.get(), &count);
  if (count > 0) {
    check(napi_set_named_property(env, read, "floats", array_buffer(env, floats, count * sizeof(float))));
  }
  return read;
}

inline napi_value is_done(napi_env env, const Arguments& given) {
  napi_value done = nullptr;
  check(napi_get_boolean(env, suri_stream_is_done(given[0].held<Stream>()->handle.get()), &done));
  return done;
}

inline napi_value cancel(napi_env, const Arguments& given) {
  suri_stream_cancel(given[0].held<Stream>()->handle.get());
  return nullptr;
}

// Quick, as long as JavaScript still holds the engine.
inline napi_value drop_stream(napi_env, const Arguments& given) {
  given[0].slot().reset();
  return nullptr;
}

inline napi_value save_state(napi_env env, const Arguments& given) {
  const auto stream = given[2].is_missing() ? nullptr : given[2].held<Stream>()->handle;
  const auto most = static_cast<size_t>(given[3].number());
  return in_background(
      env, [engine = given[0].held<suri_engine>(), path = given[1].text(), stream, most]() -> Answer {
        check(suri_engine_save_state(engine.get(), path.c_str(), stream.get(), most, nullptr));
        return nullptr;
      });
}

inline napi_value load_state(napi_env env, const Arguments& given) {
  return in_background(env, [engine = given[0].held<suri_engine>(), path = given[1].text()]() -> Answer {
    check(suri_engine_load_state(engine.get(), path.c_str(), nullptr));
    return nullptr;
  });
}

inline napi_value clear_cache(napi_env env, const Arguments& given) {
  return in_background(env, [engine = given[0].held<suri_engine>()]() -> Answer {
    check(suri_engine_clear_cache(engine.get()));
    return nullptr;
  });
}

}  // namespace addon
