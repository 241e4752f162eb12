// LoRAs and control vectors, for engines and contexts alike.
#include "native.h"

static bool is_engine(VALUE owner) { return RTEST(rb_obj_is_kind_of(owner, engine_class)); }

static suri_status engine_adapter_work(Call* call) {
  return suri_engine_load_adapter(call->handle, call->data, call->arguments, &call->out.adapter);
}

static suri_status context_adapter_work(Call* call) {
  return suri_context_load_adapter(call->handle, call->data, call->arguments, &call->out.adapter);
}

static VALUE adapter_load(VALUE self, VALUE owner, VALUE path, VALUE options) {
  if (!is_engine(owner)) expect_class(owner, context_class);
  suri_adapter_options settings = {
      .size = sizeof settings,
      .kind = RTEST(option(options, "control_vector")) ? SURI_ADAPTER_CONTROL_VECTOR : SURI_ADAPTER_LORA,
      .first_layer = int_option(options, "first_layer"),
      .last_layer = int_option(options, "last_layer")};
  return run_call(&(Call){.work = is_engine(owner) ? engine_adapter_work : context_adapter_work,
                          .owner = owner,
                          .bytes = private_text(path),
                          .arguments = &settings},
                  self);
}

static VALUE adapter_id(VALUE self) { return INT2NUM(suri_adapter_id(handle_of(self))); }

typedef struct {
  suri_adapter_use* uses;
  bool is_for_engine;
} Choosing;

static suri_status choose_work(Call* call) {
  const Choosing* job = call->arguments;
  for (size_t i = 0; i < call->other_count; ++i) job->uses[i].adapter = call->other_handles[i];
  return job->is_for_engine ? suri_engine_set_adapters(call->handle, job->uses, call->other_count)
                            : suri_context_set_adapters(call->handle, job->uses, call->other_count);
}

// Each entry is [adapter, scale].
static VALUE choose_adapters(VALUE self, VALUE entries) {
  const long count = RARRAY_LEN(expect_class(entries, rb_cArray));
  VALUE use_storage = 0, adapter_storage = 0;
  Choosing job = {ALLOCV_N(suri_adapter_use, use_storage, count + 1), is_engine(self)};
  VALUE* adapters = ALLOCV_N(VALUE, adapter_storage, count + 1);
  for (long i = 0; i < count; ++i) {
    const VALUE entry = expect_class(rb_ary_entry(entries, i), rb_cArray);
    adapters[i] = expect_class(rb_ary_entry(entry, 0), adapter_class);
    job.uses[i].scale = (float)NUM2DBL(rb_ary_entry(entry, 1));
  }
  run_call(
      &(Call){
          .work = choose_work, .owner = self, .others = adapters, .other_count = count, .arguments = &job},
      Qnil);
  ALLOCV_END(adapter_storage);
  ALLOCV_END(use_storage);
  return Qnil;
}

void define_adapters(void) {
  rb_define_method(adapter_class, "load", adapter_load, 3);
  rb_define_method(adapter_class, "id", adapter_id, 0);
  rb_define_method(engine_class, "choose_adapters", choose_adapters, 1);
  rb_define_method(context_class, "choose_adapters", choose_adapters, 1);
}
