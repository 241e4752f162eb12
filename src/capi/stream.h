#pragma once

#include "base/file_descriptor.h"
#include "capi/engine.h"

namespace suri::capi {

struct StreamKind {
  size_t results = 0;
  bool is_ranking = false;
  bool is_truncated = false;
  std::shared_ptr<Transcript> transcript;  // of a generation
};

}  // namespace suri::capi

struct suri_result final : suri::capi::Handle {
  suri_result(suri_model& source, suri::Result content, bool was_truncated)
      : model(source), value(std::move(content)), is_truncated(was_truncated) {}

  const suri::capi::Ref<suri_model> model;
  const suri::Result value;
  const bool is_truncated;
};

struct suri_stream final : suri::capi::Handle {
  suri_stream(suri_engine& owner, suri::Stream started, suri::capi::StreamKind given);
  ~suri_stream() override;

  suri_result* next(int timeout_ms);
  suri_result* whole(size_t index);
  bool is_done() const { return unfinished_ == 0; }
  void cancel() { stream_.cancel(); }
  void on_news(void (*callback)(void*), void* data);
  int descriptor();

  const suri::capi::Ref<suri_engine> engine;
  const suri::capi::StreamKind kind;

 private:
  bool read_piece(int timeout_ms, suri::Result& piece);
  void join(suri::Result& piece);
  void fail_by_current_exception(int index);
  void count_end();
  suri_result* wrap(suri::Result result) const;
  void tell_of_news();
  void set_readable(bool is_readable);
  void update_descriptor();

  std::mutex reading_;
  std::vector<suri::Result> joined_;
  std::atomic<size_t> unfinished_;

  std::mutex calling_;  // which no reader takes, since the callback may wait for one
  void (*callback_)(void*) = nullptr;
  void* callback_data_ = nullptr;

  std::mutex piping_;
  suri::FileDescriptor pipe_out_;
  suri::FileDescriptor pipe_in_;
  bool is_readable_ = false;

  suri::Stream stream_;  // last, so that no news comes to what is already gone
};
