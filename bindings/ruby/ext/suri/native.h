// Suri::Native: the C API with Ruby's calling convention. The checks and the logic are in lib/.
//
// Ruby raises with longjmp. So no Ruby code runs below a frame of the library, and whatever the library makes
// belongs to a Ruby object before anything can raise.
#ifndef SURI_RUBY_NATIVE_H_
#define SURI_RUBY_NATIVE_H_

#include <ruby.h>
#include <stdatomic.h>
#include <suri/suri.h>

extern VALUE native_module, handle_class, model_class, engine_class, stream_class, context_class,
    sequence_class, grammar_class, adapter_class;

// A call that runs without the GVL.
typedef struct Call Call;
struct Call {
  suri_status (*work)(Call* call);
  VALUE owner;  // or 0. Its handle is retained for the work, so another thread may release it meanwhile
  const VALUE* others;  // further owners
  size_t other_count;
  VALUE bytes;  // a private String, or 0
  void* arguments;
  bool cancellable;  // the work watches `cancelled`, which an interrupt of its thread sets

  // For the work to read.
  void* handle;
  void** other_handles;
  char* data;
  size_t size;
  atomic_bool cancelled;

  // For the work to write.
  union {
    void* any;
    suri_buffer* buffer;
    suri_model* model;
    suri_engine* engine;
    suri_stream* stream;
    suri_result* result;
    suri_context* context;
    suri_sequence* sequence;
    suri_grammar* grammar;
    suri_adapter* adapter;
  } out;
};

// Gives `call->out` to `target`, which is an empty handle or nil, and returns that. Raises on failure.
VALUE run_call(Call* call, VALUE target);
VALUE run_for_bytes(Call* call);
bool keep_going(float done, void* call);

NORETURN(void raise_status(suri_status status, const char* message));
void check_status(suri_status status);

VALUE new_handle(void);
void* handle_of(VALUE object);
void adopt_handle(VALUE object, void* handle);
VALUE release_handle(VALUE object);
VALUE expect_class(VALUE object, VALUE expected);

// Copies that no other thread can change. Keep them on the stack for as long as their bytes are in use.
VALUE private_bytes(VALUE string);
VALUE private_text(VALUE string_or_nil);
const char* text_or_null(VALUE private_copy);

VALUE option(VALUE options, const char* name);
int32_t int_option(VALUE options, const char* name);

VALUE load_weights(VALUE target, VALUE model, VALUE options, suri_status (*work)(Call* call));

void define_adapters(void);
void define_handles(void);
void define_log(void);
void define_models(void);
void define_requests(void);
void define_sequences(void);
void define_sampling(void);

#endif
