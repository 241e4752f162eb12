// Engines and their streams.
#include "native.h"

#include <errno.h>
#include <ruby/io.h>

static suri_status engine_load_work(Call* call) {
  return suri_engine_create(call->handle, call->arguments, &call->out.engine);
}

static VALUE engine_load(VALUE self, VALUE model, VALUE options) {
  return load_weights(self, model, options, engine_load_work);
}

static suri_status close_work(Call* call) {
  suri_engine_close(call->handle);
  return SURI_OK;
}

static VALUE engine_close(VALUE self) { return run_call(&(Call){.work = close_work, .owner = self}, Qnil); }

static suri_status engine_info_work(Call* call) { return suri_engine_info(call->handle, &call->out.buffer); }

static VALUE engine_info(VALUE self) {
  return run_for_bytes(&(Call){.work = engine_info_work, .owner = self});
}

static suri_status save_state_work(Call* call) {
  return suri_engine_save_state(call->handle, call->data, NULL, 0, call->arguments);
}

static VALUE save_state(VALUE self, VALUE path) {
  size_t saved = 0;
  run_call(&(Call){.work = save_state_work, .owner = self, .bytes = private_text(path), .arguments = &saved},
           Qnil);
  return SIZET2NUM(saved);
}

static suri_status load_state_work(Call* call) {
  return suri_engine_load_state(call->handle, call->data, &call->out.buffer);
}

static VALUE load_state(VALUE self, VALUE path) {
  return run_for_bytes(&(Call){.work = load_state_work, .owner = self, .bytes = private_text(path)});
}

static suri_status clear_cache_work(Call* call) { return suri_engine_clear_cache(call->handle); }

static VALUE clear_cache(VALUE self) {
  return run_call(&(Call){.work = clear_cache_work, .owner = self}, Qnil);
}

typedef suri_status (*Submit)(suri_engine* engine, const char* request, suri_stream** out);

static suri_status submit_work(Call* call) {
  return (*(Submit*)call->arguments)(call->handle, call->data, &call->out.stream);
}

static VALUE submit(VALUE stream, VALUE engine, VALUE request, Submit function) {
  expect_class(engine, engine_class);
  return run_call(
      &(Call){.work = submit_work, .owner = engine, .bytes = private_text(request), .arguments = &function},
      stream);
}

static VALUE generate(VALUE self, VALUE engine, VALUE json) {
  return submit(self, engine, json, suri_generate);
}
static VALUE embed(VALUE self, VALUE engine, VALUE json) { return submit(self, engine, json, suri_embed); }
static VALUE rerank(VALUE self, VALUE engine, VALUE json) { return submit(self, engine, json, suri_rerank); }

// Ruby does the waiting, so signals, Timeout and Thread#kill all work.
static VALUE wait_until_readable(VALUE stream_owner) {
  int descriptor = -1;
  check_status(suri_stream_descriptor(handle_of(stream_owner), &descriptor));
  if (rb_wait_for_single_fd(descriptor, RB_WAITFD_IN, NULL) < 0 && errno != EINTR) rb_sys_fail("poll");
  return Qnil;
}

// With a reference of its own, so that the descriptor stays open if another thread releases the stream.
static void wait_for_news(VALUE self) {
  const VALUE owner = new_handle();
  suri_retain(handle_of(self));
  adopt_handle(owner, handle_of(self));
  rb_ensure(wait_until_readable, owner, release_handle, owner);
}

static VALUE next_piece(VALUE self) {
  const VALUE owner = new_handle();
  suri_result* result = NULL;
  for (;;) {
    check_status(suri_stream_next(handle_of(self), 0, &result));
    if (result != NULL) break;
    if (suri_stream_is_done(handle_of(self))) return Qnil;
    wait_for_news(self);
  }
  adopt_handle(owner, result);
  size_t text_size = 0, reasoning_size = 0, count = 0;
  const char* text = suri_result_text(result, &text_size);
  const char* reasoning = suri_result_reasoning(result, &reasoning_size);
  const suri_token* tokens = suri_result_tokens(result, &count);
  const VALUE ids = rb_ary_new_capa((long)count);
  for (size_t i = 0; i < count; ++i) rb_ary_push(ids, INT2NUM(tokens[i]));
  const VALUE piece = rb_ary_new_from_args(3, rb_utf8_str_new(text, (long)text_size),
                                           rb_utf8_str_new(reasoning, (long)reasoning_size), ids);
  release_handle(owner);
  return piece;
}

static VALUE stream_cancel(VALUE self) {
  suri_stream_cancel(handle_of(self));
  return Qnil;
}

static suri_status result_work(Call* call) {
  return suri_stream_result(call->handle, *(size_t*)call->arguments, &call->out.result);
}

static VALUE whole_result(VALUE stream, size_t index) {
  return run_call(&(Call){.work = result_work, .owner = stream, .arguments = &index}, new_handle());
}

static suri_status json_work(Call* call) { return suri_result_json(call->handle, &call->out.buffer); }

static VALUE result_json(VALUE self) {
  const VALUE result = whole_result(self, 0);
  const VALUE json = run_for_bytes(&(Call){.work = json_work, .owner = result});
  release_handle(result);
  return json;
}

// Packed floats for each result, or nil for one that was cancelled.
static VALUE embeddings(VALUE self) {
  const size_t results = suri_stream_result_count(handle_of(self));
  const VALUE rows = rb_ary_new_capa((long)results);
  for (size_t index = 0; index < results; ++index) {
    const VALUE owner = whole_result(self, index);
    size_t count = 0;
    const float* values = suri_result_embedding(handle_of(owner), &count);
    const bool cancelled = suri_result_finish(handle_of(owner)) == SURI_FINISH_CANCELLED;
    rb_ary_push(rows, cancelled ? Qnil : rb_str_new((const char*)values, (long)(count * sizeof(float))));
    release_handle(owner);
  }
  return rows;
}

void define_requests(void) {
  rb_define_method(engine_class, "load", engine_load, 2);
  rb_define_method(engine_class, "close", engine_close, 0);
  rb_define_method(engine_class, "info", engine_info, 0);
  rb_define_method(engine_class, "save_state", save_state, 1);
  rb_define_method(engine_class, "load_state", load_state, 1);
  rb_define_method(engine_class, "clear_cache", clear_cache, 0);
  rb_define_method(stream_class, "generate", generate, 2);
  rb_define_method(stream_class, "embed", embed, 2);
  rb_define_method(stream_class, "rerank", rerank, 2);
  rb_define_method(stream_class, "next_piece", next_piece, 0);
  rb_define_method(stream_class, "cancel", stream_cancel, 0);
  rb_define_method(stream_class, "result", result_json, 0);
  rb_define_method(stream_class, "embeddings", embeddings, 0);
}
