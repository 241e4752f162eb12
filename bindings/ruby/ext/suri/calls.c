// Calls without the GVL, their arguments and their errors.
#include "native.h"

#include <ruby/encoding.h>
#include <ruby/thread.h>

static const char* error_name(suri_status status) {
  switch (status) {
    case SURI_ERROR_ARGUMENT:
      return "ArgumentError";
    case SURI_ERROR_FORMAT:
      return "Suri::FormatError";
    case SURI_ERROR_UNSUPPORTED:
      return "Suri::UnsupportedError";
    case SURI_ERROR_LIMIT:
      return "Suri::LimitError";
    case SURI_ERROR_IO:
      return "Suri::FileError";
    case SURI_ERROR_CLOSED:
      return "Suri::ClosedError";
    default:
      return "Suri::Error";
  }
}

void raise_status(suri_status status, const char* message) {
  const VALUE text = rb_funcall(rb_utf8_str_new_cstr(message), rb_intern("scrub"), 0);
  rb_exc_raise(rb_exc_new_str(rb_path2class(error_name(status)), text));
}

void check_status(suri_status status) {
  if (status != SURI_OK) raise_status(status, suri_last_error());
}

typedef struct {
  Call* call;
  suri_status status;
  char message[4096];  // copied, since a Ruby thread need not stay on one thread of the system
} Outcome;

static void release_owners(const Call* call) {
  suri_release(call->handle);
  for (size_t i = 0; i < call->other_count; ++i) suri_release(call->other_handles[i]);
}

static void* perform(void* data) {
  Outcome* outcome = data;
  outcome->status = outcome->call->work(outcome->call);
  if (outcome->status != SURI_OK)
    snprintf(outcome->message, sizeof outcome->message, "%s", suri_last_error());
  release_owners(outcome->call);
  return outcome;
}

static void cancel(void* call) { atomic_store(&((Call*)call)->cancelled, true); }

bool keep_going(float done, void* call) {
  (void)done;
  return !atomic_load(&((Call*)call)->cancelled);
}

// False if an interrupt came first. This form of releasing the GVL never raises.
static bool attempt(Call* call, Outcome* outcome) {
  call->handle = RTEST(call->owner) ? handle_of(call->owner) : NULL;
  for (size_t i = 0; i < call->other_count; ++i) call->other_handles[i] = handle_of(call->others[i]);
  suri_retain(call->handle);
  for (size_t i = 0; i < call->other_count; ++i) suri_retain(call->other_handles[i]);
  atomic_store(&call->cancelled, false);
  if (rb_thread_call_without_gvl2(perform, outcome, call->cancellable ? cancel : NULL, call)) return true;
  release_owners(call);
  return false;
}

VALUE run_call(Call* call, VALUE target) {
  VALUE storage = 0;
  call->other_handles = ALLOCV_N(void*, storage, call->other_count + 1);
  if (RTEST(call->bytes)) {
    call->data = RSTRING_PTR(call->bytes);
    call->size = RSTRING_LEN(call->bytes);
  }
  Outcome outcome;
  outcome.call = call;
  while (!attempt(call, &outcome)) rb_thread_check_ints();
  if (!NIL_P(target)) adopt_handle(target, call->out.any);
  ALLOCV_END(storage);
  if (outcome.status != SURI_OK) raise_status(outcome.status, outcome.message);
  return target;
}

VALUE run_for_bytes(Call* call) {
  const VALUE owner = run_call(call, new_handle());
  const suri_buffer* buffer = handle_of(owner);
  const VALUE bytes = rb_str_new(suri_buffer_data(buffer), (long)suri_buffer_size(buffer));
  release_handle(owner);
  return bytes;
}

VALUE private_bytes(VALUE string) {
  StringValue(string);
  const VALUE copy = rb_str_new(RSTRING_PTR(string), RSTRING_LEN(string));
  RB_GC_GUARD(string);
  return copy;
}

VALUE private_text(VALUE string_or_nil) {
  if (NIL_P(string_or_nil)) return Qnil;
  VALUE copy = private_bytes(string_or_nil);
  StringValueCStr(copy);
  return copy;
}

const char* text_or_null(VALUE private_copy) {
  return NIL_P(private_copy) ? NULL : RSTRING_PTR(private_copy);
}

VALUE option(VALUE options, const char* name) {
  Check_Type(options, T_HASH);
  return rb_hash_lookup(options, ID2SYM(rb_intern(name)));
}

int32_t int_option(VALUE options, const char* name) {
  const VALUE value = option(options, name);
  return NIL_P(value) ? 0 : NUM2INT(value);
}
