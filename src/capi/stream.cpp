#include "capi/stream.h"

#include <fcntl.h>

using namespace suri;
using namespace suri::capi;

suri_stream::suri_stream(suri_engine& owner, Stream started, StreamKind given)
    : Handle(Threads::kShared),
      engine(owner),
      kind(std::move(given)),
      joined_(kind.results),
      unfinished_(kind.results),
      stream_(std::move(started)) {
  stream_.on_news([this] { tell_of_news(); });
  engine->add_stream(stream_);
}

suri_stream::~suri_stream() { engine->remove_stream(stream_); }

bool suri_stream::read_piece(int timeout_ms, Result& piece) {
  for (;;) {
    const bool is_ready = stream_.ready(std::chrono::milliseconds(timeout_ms < 0 ? INT_MAX : timeout_ms));
    const std::lock_guard lock(reading_);
    if (!is_ready || !stream_.ready()) {  // another reader may have come first
      update_descriptor();
      if (timeout_ms >= 0) return false;
      continue;
    }
    if (!stream_.next(piece)) return false;
    update_descriptor();
    if (joined_[piece.index].error) continue;  // an earlier piece was lost
    try {
      join(piece);
    } catch (const std::exception&) {
      fail_by_current_exception(piece.index);
      piece.error = std::current_exception();
    }
    return true;
  }
}

void suri_stream::join(Result& piece) {
  if (kind.is_ranking && !piece.embedding.empty())
    piece.embedding = {engine->rerank.relevance(piece.embedding)};
  if (kind.transcript && piece.index == 0 && !engine->loading.model.decoder_start)
    kind.transcript->append(piece.tokens);
  Result copy = piece;
  joined_[piece.index].take(copy);
  if (piece.finish) count_end();
}

// A result with a gap must not pass for a whole one.
void suri_stream::fail_by_current_exception(int index) {
  Result& result = joined_[index];
  result.error = std::current_exception();
  if (!std::exchange(result.finish, Finish::kError)) count_end();
}

// The engine may still be at work on results that failed here.
void suri_stream::count_end() {
  if (--unfinished_ == 0) stream_.cancel();
}

suri_result* suri_stream::wrap(Result result) const {
  if (result.error) std::rethrow_exception(result.error);
  const int start = engine->loading.model.decoder_start ? 1 : result.timings.prompt_tokens;
  const bool has_shifted = start + result.timings.generated_tokens - 1 > engine->max_length;
  return new suri_result(*engine->loading.source, std::move(result), kind.is_truncated || has_shifted);
}

suri_result* suri_stream::next(int timeout_ms) {
  Result piece;
  if (!read_piece(timeout_ms, piece)) return nullptr;
  const int index = piece.index;
  try {
    return wrap(std::move(piece));
  } catch (const std::bad_alloc&) {
    const std::lock_guard lock(reading_);
    fail_by_current_exception(index);
    throw;
  }
}

suri_result* suri_stream::whole(size_t index) {
  if (index >= kind.results) throw ArgumentError("index: it must be below {}, not {}", kind.results, index);
  for (Result piece; read_piece(-1, piece);) {
  }
  const std::lock_guard lock(reading_);
  return wrap(joined_[index]);
}

void suri_stream::tell_of_news() {
  set_readable(true);
  const std::lock_guard lock(calling_);
  if (callback_ != nullptr) callback_(callback_data_);
}

void suri_stream::on_news(void (*callback)(void*), void* data) {
  {
    const std::lock_guard lock(calling_);
    callback_ = callback;
    callback_data_ = data;
  }
  if (stream_.ready()) tell_of_news();
}

// The pipe holds one byte or none, so neither call waits.
void suri_stream::set_readable(bool is_readable) {
  const std::lock_guard lock(piping_);
  if (!pipe_out_ || is_readable == is_readable_) return;
  char byte = 0;
  if ((is_readable ? write(pipe_in_.get(), &byte, 1) : read(pipe_out_.get(), &byte, 1)) == 1)
    is_readable_ = is_readable;
}

// Emptied before the look, so that news that comes in between is not lost.
void suri_stream::update_descriptor() {
  set_readable(false);
  if (stream_.ready()) set_readable(true);
}

int suri_stream::descriptor() {
  const std::lock_guard reading(reading_);
  if (!pipe_out_) {
    int ends[2];
    if (pipe(ends) != 0) throw IoError("cannot make a pipe for a stream: {}", last_system_error());
    for (const int end : ends) {
      fcntl(end, F_SETFD, FD_CLOEXEC);
      fcntl(end, F_SETFL, O_NONBLOCK);
    }
    const std::lock_guard lock(piping_);
    pipe_out_ = FileDescriptor(ends[0]);
    pipe_in_ = FileDescriptor(ends[1]);
  }
  update_descriptor();
  return pipe_out_.get();
}

suri_status suri_stream_next(suri_stream* stream, int32_t timeout_ms, suri_result** out) {
  return produce(out, [&] { return required(stream, "stream").next(timeout_ms); });
}

suri_status suri_stream_result(suri_stream* stream, size_t index, suri_result** out) {
  return produce(out, [&] { return required(stream, "stream").whole(index); });
}

bool suri_stream_is_done(const suri_stream* stream) { return stream == nullptr || stream->is_done(); }
size_t suri_stream_result_count(const suri_stream* stream) { return stream ? stream->kind.results : 0; }

void suri_stream_cancel(suri_stream* stream) {
  if (stream != nullptr && !stream->is_inherited()) stream->cancel();
}

void suri_stream_on_news(suri_stream* stream, void (*callback)(void*), void* data) {
  if (stream != nullptr && !stream->is_inherited()) stream->on_news(callback, data);
}

suri_status suri_stream_descriptor(suri_stream* stream, int* out) {
  return guarded([&] { required(out, "out") = required(stream, "stream").descriptor(); });
}
