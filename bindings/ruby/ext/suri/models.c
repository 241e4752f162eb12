// Model files, their tokens, loading and quantizing.
#include "native.h"

#include <string.h>

#ifdef __linux__
#include <sys/prctl.h>
#endif

static suri_status system_info_work(Call* call) { return suri_system_info(&call->out.buffer); }

static VALUE system_info(VALUE self) {
  (void)self;
  return run_for_bytes(&(Call){.work = system_info_work});
}

static suri_status list_devices_work(Call* call) { return suri_list_devices(&call->out.buffer); }

static VALUE list_devices(VALUE self) {
  (void)self;
  return run_for_bytes(&(Call){.work = list_devices_work});
}

static suri_status open_work(Call* call) {
  return suri_model_open(call->data, call->arguments, &call->out.model);
}

static VALUE model_open(VALUE self, VALUE path, VALUE options) {
  VALUE chat_template = private_text(option(options, "chat_template"));
  VALUE quantize = private_text(option(options, "quantize"));
  suri_model_options settings = {.size = sizeof settings,
                                 .chat_template = text_or_null(chat_template),
                                 .quantize = text_or_null(quantize),
                                 .tokenizer_only = RTEST(option(options, "tokenizer_only"))};
  run_call(&(Call){.work = open_work, .bytes = private_text(path), .arguments = &settings}, self);
  RB_GC_GUARD(chat_template);
  RB_GC_GUARD(quantize);
  return self;
}

static suri_status model_info_work(Call* call) { return suri_model_info(call->handle, &call->out.buffer); }

static VALUE model_info(VALUE self) { return run_for_bytes(&(Call){.work = model_info_work, .owner = self}); }

static suri_status tokenize_work(Call* call) {
  return suri_tokenize(call->handle, call->data, call->size, *(uint32_t*)call->arguments, &call->out.buffer);
}

static VALUE tokenize(VALUE self, VALUE text, VALUE add_special, VALUE parse_special) {
  uint32_t flags = (RTEST(add_special) ? SURI_TOKENIZE_ADD_SPECIAL : 0) |
                   (RTEST(parse_special) ? SURI_TOKENIZE_PARSE_SPECIAL : 0);
  return run_for_bytes(
      &(Call){.work = tokenize_work, .owner = self, .bytes = private_bytes(text), .arguments = &flags});
}

static suri_status detokenize_work(Call* call) {
  return suri_detokenize(call->handle, (const suri_token*)call->data, call->size / sizeof(suri_token),
                         *(uint32_t*)call->arguments, &call->out.buffer);
}

static VALUE detokenize(VALUE self, VALUE tokens, VALUE show_control) {
  uint32_t flags = RTEST(show_control) ? SURI_DETOKENIZE_SHOW_CONTROL : 0;
  return run_for_bytes(
      &(Call){.work = detokenize_work, .owner = self, .bytes = private_bytes(tokens), .arguments = &flags});
}

// A look-up in a table, which takes less than giving up the GVL.
static VALUE describe(VALUE self, VALUE token) {
  const suri_token id = NUM2INT(token);
  suri_token_info info = {.size = sizeof info};
  check_status(suri_token_describe(handle_of(self), id, &info));
  const VALUE facts = rb_ary_new_from_args(
      5, rb_str_new(info.piece, (long)info.piece_size), rb_str_new(info.spelling, (long)info.spelling_size),
      INT2NUM(info.type), DBL2NUM(info.score), info.ends_generation ? Qtrue : Qfalse);
  RB_GC_GUARD(self);
  return facts;
}

static float float_option(VALUE options, const char* name) {
  const VALUE value = option(options, name);
  return NIL_P(value) ? 0 : (float)NUM2DBL(value);
}

// It keeps the copy in `*kept`, which must be on the stack.
static const char* text_option(VALUE options, const char* name, VALUE* kept) {
  *kept = private_text(option(options, name));
  return text_or_null(*kept);
}

static VALUE bytes_option(VALUE options, const char* name) {
  const VALUE value = option(options, name);
  return NIL_P(value) ? rb_str_new(NULL, 0) : private_bytes(value);
}

// The shares come packed, and the overrides each with a zero byte at its end. `kept` is for four objects.
static void read_gpu_options(VALUE options, suri_load_options* settings, VALUE* kept) {
  settings->devices = text_option(options, "devices", &kept[0]);
  kept[1] = bytes_option(options, "tensor_split");
  settings->tensor_split = (const float*)RSTRING_PTR(kept[1]);
  settings->tensor_split_count = RSTRING_LEN(kept[1]) / sizeof(float);

  kept[2] = bytes_option(options, "tensor_overrides");
  kept[3] = rb_str_new(NULL, 0);
  const char *next = RSTRING_PTR(kept[2]), *end = RSTRING_END(kept[2]);
  for (const char* zero; (zero = memchr(next, 0, end - next)) != NULL; next = zero + 1)
    rb_str_cat(kept[3], (const char*)&next, sizeof next);
  settings->tensor_overrides = (const char* const*)RSTRING_PTR(kept[3]);
  settings->tensor_override_count = RSTRING_LEN(kept[3]) / sizeof next;

  const VALUE layers = option(options, "gpu_layers"), spare = option(options, "gpu_spare_bytes");
  settings->no_gpu_layers = layers == INT2FIX(0);
  if (!NIL_P(layers) && NUM2INT(layers) > 0) settings->max_gpu_layers = NUM2INT(layers);
  if (!NIL_P(spare)) settings->gpu_spare_bytes = spare == INT2FIX(0) ? -1 : NUM2LL(spare);
  settings->cpu_expert_layers = int_option(options, "cpu_expert_layers");
  settings->projector_on_cpu = RTEST(option(options, "projector_on_cpu"));
  settings->draft_on_cpu = RTEST(option(options, "draft_on_cpu"));
}

typedef struct {
  suri_load_options options;  // first, so that `work` finds them at `call->arguments`
  suri_status (*work)(Call* call);
} Loading;

// Ruby turns huge pages off for its process, which slows decoding by some percent. They are on during the
// load, and the weights keep theirs afterwards.
static suri_status load_work(Call* call) {
  const Loading* job = call->arguments;
#ifdef __linux__
  if (prctl(PR_GET_THP_DISABLE, 0, 0, 0, 0) == 1 && prctl(PR_SET_THP_DISABLE, 0, 0, 0, 0) == 0) {
    const suri_status status = job->work(call);
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    return status;
  }
#endif
  return job->work(call);
}

// Without a target, it gives the bytes that the work makes.
VALUE load_weights(VALUE target, VALUE model, VALUE options, suri_status (*work)(Call* call)) {
  expect_class(model, model_class);
  VALUE texts[14] = {0};
  Call call = {.work = load_work, .owner = model, .cancellable = true};
  suri_load_options settings = {.size = sizeof settings,
                                .context = int_option(options, "context"),
                                .parallel = int_option(options, "parallel"),
                                .step_tokens = int_option(options, "step_tokens"),
                                .threads = int_option(options, "threads"),
                                .key_type = text_option(options, "key_type", &texts[0]),
                                .value_type = text_option(options, "value_type", &texts[1]),
                                .cache_folder = text_option(options, "cache_folder", &texts[2]),
                                .on_progress = keep_going,
                                .progress_data = &call,
                                .rope_scaling = text_option(options, "rope_scaling", &texts[3]),
                                .rope_base = float_option(options, "rope_base"),
                                .rope_factor = float_option(options, "rope_factor"),
                                .yarn_original_context = int_option(options, "yarn_original_context"),
                                .yarn_extrapolation = float_option(options, "yarn_extrapolation"),
                                .yarn_attention = float_option(options, "yarn_attention"),
                                .yarn_beta_fast = float_option(options, "yarn_beta_fast"),
                                .yarn_beta_slow = float_option(options, "yarn_beta_slow"),
                                .no_mmap = option(options, "mmap") == Qfalse,
                                .lock = RTEST(option(options, "lock")),
                                .speculation = text_option(options, "speculation", &texts[4]),
                                .draft_model = text_option(options, "draft_model", &texts[5]),
                                .draft_key_type = text_option(options, "draft_key_type", &texts[6]),
                                .draft_value_type = text_option(options, "draft_value_type", &texts[7]),
                                .draft_max = int_option(options, "draft_max"),
                                .draft_min = int_option(options, "draft_min"),
                                .draft_p_min = float_option(options, "draft_p_min"),
                                .no_projector = option(options, "vision") == Qfalse,
                                .projector = text_option(options, "projector", &texts[8]),
                                .image_min_tokens = int_option(options, "image_min_tokens"),
                                .image_max_tokens = int_option(options, "image_max_tokens"),
                                .image_folder = text_option(options, "image_folder", &texts[9]),
                                .any_image_file = RTEST(option(options, "any_image_file"))};
  read_gpu_options(options, &settings, &texts[10]);
  Loading job = {settings, work};
  call.arguments = &job;
  if (NIL_P(target)) {
    target = run_for_bytes(&call);
  } else {
    run_call(&call, target);
  }
  for (size_t i = 0; i < sizeof texts / sizeof *texts; ++i) RB_GC_GUARD(texts[i]);
  return target;
}

static suri_status plan_work(Call* call) {
  return suri_plan(call->handle, call->arguments, &call->out.buffer);
}

static VALUE plan(VALUE self, VALUE options) { return load_weights(Qnil, self, options, plan_work); }

typedef struct {
  VALUE output, type;
  const char *output_path, *type_name;
  suri_quantize_options options;
} Quantizing;

static suri_status quantize_work(Call* call) {
  const Quantizing* job = call->arguments;
  return suri_quantize(call->data, job->output_path, job->type_name, &job->options);
}

static VALUE quantize(VALUE self, VALUE input, VALUE output, VALUE type, VALUE options) {
  (void)self;
  Quantizing job = {.output = private_text(output), .type = private_text(type)};
  Call call = {.work = quantize_work, .bytes = private_text(input), .arguments = &job, .cancellable = true};
  job.output_path = text_or_null(job.output);
  job.type_name = text_or_null(job.type);
  job.options = (suri_quantize_options){.size = sizeof job.options,
                                        .on_progress = keep_going,
                                        .progress_data = &call,
                                        .threads = int_option(options, "threads"),
                                        .pure = RTEST(option(options, "pure")),
                                        .allow_requantize = RTEST(option(options, "allow_requantize")),
                                        .leave_output = RTEST(option(options, "leave_output"))};
  return run_call(&call, Qnil);
}

void define_models(void) {
  rb_define_singleton_method(native_module, "system_info", system_info, 0);
  rb_define_singleton_method(native_module, "list_devices", list_devices, 0);
  rb_define_singleton_method(native_module, "quantize", quantize, 4);
  rb_define_method(model_class, "open", model_open, 2);
  rb_define_method(model_class, "plan", plan, 1);
  rb_define_method(model_class, "info", model_info, 0);
  rb_define_method(model_class, "tokenize", tokenize, 3);
  rb_define_method(model_class, "detokenize", detokenize, 2);
  rb_define_method(model_class, "describe", describe, 1);
}
