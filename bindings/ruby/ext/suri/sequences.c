// Contexts and their sequences. Tokens, positions and rows travel as packed Strings.
#include "native.h"

static suri_status context_load_work(Call* call) {
  return suri_context_create(call->handle, call->arguments, &call->out.context);
}

static VALUE context_load(VALUE self, VALUE model, VALUE options) {
  return load_weights(self, model, options, context_load_work);
}

static suri_status context_info_work(Call* call) {
  return suri_context_info(call->handle, &call->out.buffer);
}

static VALUE context_info(VALUE self) {
  return run_for_bytes(&(Call){.work = context_info_work, .owner = self});
}

typedef struct {
  suri_input* inputs;
  suri_output output;
  float* rows;
  size_t capacity;
} Decoding;

// `data` has the tokens and then the positions of each input in turn.
static suri_status decode_work(Call* call) {
  const Decoding* job = call->arguments;
  const int32_t* numbers = (const int32_t*)call->data;
  for (size_t i = 0; i < call->other_count; ++i) {
    suri_input* input = &job->inputs[i];
    input->sequence = call->other_handles[i];
    input->tokens = numbers;
    input->positions = numbers + input->count;
    numbers += 2 * input->count;
  }
  return suri_decode(call->handle, job->inputs, call->other_count, job->output, job->rows, job->capacity);
}

static suri_input read_input(VALUE entry, VALUE numbers) {
  const VALUE packed = expect_class(rb_ary_entry(entry, 1), rb_cString);
  const suri_input input = {.size = sizeof input,
                            .count = RSTRING_LEN(packed) / (2 * sizeof(int32_t)),
                            .first_output = NUM2SIZET(rb_ary_entry(entry, 2)),
                            .outputs = NUM2SIZET(rb_ary_entry(entry, 3))};
  rb_str_append(numbers, packed);
  return input;
}

// Each entry is [sequence, its tokens and positions, first output, outputs].
static VALUE decode(VALUE self, VALUE entries, VALUE hidden) {
  const long count = RARRAY_LEN(expect_class(entries, rb_cArray));
  VALUE input_storage = 0, sequence_storage = 0;
  Decoding job = {.inputs = ALLOCV_N(suri_input, input_storage, count + 1),
                  .output = RTEST(hidden) ? SURI_OUTPUT_HIDDEN : SURI_OUTPUT_LOGITS};
  VALUE* sequences = ALLOCV_N(VALUE, sequence_storage, count + 1);
  const VALUE numbers = rb_str_new(NULL, 0);
  size_t width = 0;
  check_status(suri_output_width(handle_of(self), job.output, &width));
  for (long i = 0; i < count; ++i) {
    const VALUE entry = expect_class(rb_ary_entry(entries, i), rb_cArray);
    sequences[i] = expect_class(rb_ary_entry(entry, 0), sequence_class);
    job.inputs[i] = read_input(entry, numbers);
    job.capacity += job.inputs[i].outputs * width;
  }
  VALUE rows = rb_str_new(NULL, (long)(job.capacity * sizeof(float)));
  job.rows = (float*)RSTRING_PTR(rows);
  run_call(&(Call){.work = decode_work,
                   .owner = self,
                   .others = sequences,
                   .other_count = count,
                   .bytes = numbers,
                   .arguments = &job},
           Qnil);
  ALLOCV_END(sequence_storage);
  ALLOCV_END(input_storage);
  return RB_GC_GUARD(rows);
}

static suri_status create_work(Call* call) { return suri_sequence_create(call->handle, &call->out.sequence); }

static VALUE sequence_create(VALUE self, VALUE context) {
  expect_class(context, context_class);
  return run_call(&(Call){.work = create_work, .owner = context}, self);
}

static suri_status fork_work(Call* call) { return suri_sequence_fork(call->handle, &call->out.sequence); }

static VALUE sequence_fork(VALUE self, VALUE source) {
  expect_class(source, sequence_class);
  return run_call(&(Call){.work = fork_work, .owner = source}, self);
}

static suri_status sequence_load_work(Call* call) {
  return suri_sequence_load(call->handle, call->data, &call->out.sequence);
}

static VALUE sequence_load(VALUE self, VALUE context, VALUE path) {
  expect_class(context, context_class);
  return run_call(&(Call){.work = sequence_load_work, .owner = context, .bytes = private_text(path)}, self);
}

static suri_status save_work(Call* call) { return suri_sequence_save(call->handle, call->data); }

static VALUE sequence_save(VALUE self, VALUE path) {
  return run_call(&(Call){.work = save_work, .owner = self, .bytes = private_text(path)}, Qnil);
}

static suri_status tokens_work(Call* call) { return suri_sequence_tokens(call->handle, &call->out.buffer); }

static VALUE sequence_tokens(VALUE self) {
  return run_for_bytes(&(Call){.work = tokens_work, .owner = self});
}

static suri_status positions_work(Call* call) {
  return suri_sequence_positions(call->handle, &call->out.buffer);
}

static VALUE sequence_positions(VALUE self) {
  return run_for_bytes(&(Call){.work = positions_work, .owner = self});
}

typedef struct {
  size_t first, end;
  int32_t amount;
} Edit;

static suri_status rewind_work(Call* call) {
  return suri_sequence_rewind(call->handle, ((Edit*)call->arguments)->end);
}

static suri_status remove_work(Call* call) {
  const Edit* edit = call->arguments;
  return suri_sequence_remove(call->handle, edit->first, edit->end);
}

static suri_status shift_work(Call* call) {
  const Edit* edit = call->arguments;
  return suri_sequence_shift(call->handle, edit->first, edit->end, edit->amount);
}

static suri_status divide_work(Call* call) {
  const Edit* edit = call->arguments;
  return suri_sequence_divide(call->handle, edit->first, edit->end, edit->amount);
}

static VALUE run_edit(VALUE sequence, suri_status (*work)(Call* call), Edit edit) {
  return run_call(&(Call){.work = work, .owner = sequence, .arguments = &edit}, Qnil);
}

static VALUE sequence_rewind(VALUE self, VALUE length) {
  return run_edit(self, rewind_work, (Edit){.end = NUM2SIZET(length)});
}

static VALUE sequence_remove(VALUE self, VALUE first, VALUE end) {
  return run_edit(self, remove_work, (Edit){NUM2SIZET(first), NUM2SIZET(end), 0});
}

static VALUE sequence_shift(VALUE self, VALUE first, VALUE end, VALUE distance) {
  return run_edit(self, shift_work, (Edit){NUM2SIZET(first), NUM2SIZET(end), NUM2INT(distance)});
}

static VALUE sequence_divide(VALUE self, VALUE first, VALUE end, VALUE divisor) {
  return run_edit(self, divide_work, (Edit){NUM2SIZET(first), NUM2SIZET(end), NUM2INT(divisor)});
}

void define_sequences(void) {
  rb_define_method(context_class, "load", context_load, 2);
  rb_define_method(context_class, "info", context_info, 0);
  rb_define_method(context_class, "decode", decode, 2);
  rb_define_method(sequence_class, "create", sequence_create, 1);
  rb_define_method(sequence_class, "fork", sequence_fork, 1);
  rb_define_method(sequence_class, "load", sequence_load, 2);
  rb_define_method(sequence_class, "save", sequence_save, 1);
  rb_define_method(sequence_class, "tokens", sequence_tokens, 0);
  rb_define_method(sequence_class, "positions", sequence_positions, 0);
  rb_define_method(sequence_class, "rewind", sequence_rewind, 1);
  rb_define_method(sequence_class, "remove", sequence_remove, 2);
  rb_define_method(sequence_class, "shift", sequence_shift, 3);
  rb_define_method(sequence_class, "divide", sequence_divide, 3);
}
