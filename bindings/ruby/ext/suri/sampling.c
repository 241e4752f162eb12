// Single samplers and grammars. A list is a String of packed suri_candidate, and is never changed in place.
#include "native.h"

static suri_candidate* list_of(const Call* call) { return (suri_candidate*)call->data; }
static size_t count_of(const Call* call) { return call->size / sizeof(suri_candidate); }

static VALUE candidates(VALUE self, VALUE logits) {
  (void)self;
  VALUE row = private_bytes(logits);
  const long count = RSTRING_LEN(row) / (long)sizeof(float);
  const VALUE packed = rb_str_new(NULL, count * (long)sizeof(suri_candidate));
  const float* values = (const float*)RSTRING_PTR(row);
  suri_candidate* list = (suri_candidate*)RSTRING_PTR(packed);
  for (long i = 0; i < count; ++i) list[i] = (suri_candidate){.token = (suri_token)i, .logit = values[i]};
  RB_GC_GUARD(row);
  return packed;
}

enum Sampler {
  kSoftmax,
  kTopK,
  kTopP,
  kMinP,
  kTypical,
  kTailFree,
  kTemperature,
  kEntropy,
  kPenalties,
  kMirostat
};

static const char* const sampler_names[] = {"softmax",   "top_k",       "top_p",   "min_p",     "typical",
                                            "tail_free", "temperature", "entropy", "penalties", "mirostat"};

typedef struct {
  enum Sampler sampler;
  double values[3];
  const suri_token* recent;
  size_t recent_count;
  size_t count;
} Sampling;

static suri_status sample_work(Call* call) {
  Sampling* job = call->arguments;
  suri_candidate* list = list_of(call);
  size_t* count = &job->count;
  const double a = job->values[0], b = job->values[1], c = job->values[2];
  *count = count_of(call);
  switch (job->sampler) {
    case kTopK:
      return suri_sample_top_k(list, count, (size_t)a);
    case kTopP:
      return suri_sample_top_p(list, count, (float)a, (size_t)b);
    case kMinP:
      return suri_sample_min_p(list, count, (float)a, (size_t)b);
    case kTypical:
      return suri_sample_typical(list, count, (float)a, (size_t)b);
    case kTailFree:
      return suri_sample_tail_free(list, count, (float)a, (size_t)b);
    case kTemperature:
      return suri_sample_temperature(list, count, (float)a);
    case kEntropy:
      return suri_sample_entropy(list, count, (float)a, (float)b, (float)c);
    case kPenalties:
      return suri_sample_penalties(list, count, job->recent, job->recent_count, (float)a, (float)b, (float)c);
    case kMirostat:
      return suri_sample_mirostat(list, count, (int32_t)a, (float)b, (size_t)c);
    default:
      return suri_sample_softmax(list, count);
  }
}

static enum Sampler sampler_named(VALUE name) {
  for (enum Sampler sampler = kSoftmax; sampler <= kMirostat; ++sampler) {
    if (name == ID2SYM(rb_intern(sampler_names[sampler]))) return sampler;
  }
  rb_raise(rb_eArgError, "unknown sampler %" PRIsVALUE, name);
}

// `values` are the numbers of that suri_sample_* function, in its order.
static VALUE sample(VALUE self, VALUE name, VALUE list, VALUE values, VALUE recent) {
  (void)self;
  VALUE tokens = private_bytes(recent);
  Sampling job = {.sampler = sampler_named(name),
                  .recent = (const suri_token*)RSTRING_PTR(tokens),
                  .recent_count = RSTRING_LEN(tokens) / sizeof(suri_token)};
  expect_class(values, rb_cArray);
  for (long i = 0; i < 3 && i < RARRAY_LEN(values); ++i) job.values[i] = NUM2DBL(rb_ary_entry(values, i));
  Call call = {.work = sample_work, .bytes = private_bytes(list), .arguments = &job};
  run_call(&call, Qnil);
  RB_GC_GUARD(tokens);
  return rb_str_resize(call.bytes, (long)(job.count * sizeof(suri_candidate)));
}

typedef struct {
  uint64_t seed, counter;
  size_t index;
} Drawing;

static suri_status draw_work(Call* call) {
  Drawing* job = call->arguments;
  return suri_sample_draw(list_of(call), count_of(call), job->seed, job->counter, &job->index);
}

static VALUE draw(VALUE self, VALUE list, VALUE seed, VALUE counter) {
  (void)self;
  Drawing job = {.seed = NUM2ULL(seed), .counter = NUM2ULL(counter)};
  run_call(&(Call){.work = draw_work, .bytes = private_bytes(list), .arguments = &job}, Qnil);
  return SIZET2NUM(job.index);
}

static suri_status compile_work(Call* call) {
  return suri_grammar_create(call->handle, call->data, &call->out.grammar);
}

static VALUE grammar_compile(VALUE self, VALUE model, VALUE constraint) {
  expect_class(model, model_class);
  return run_call(&(Call){.work = compile_work, .owner = model, .bytes = private_text(constraint)}, self);
}

static suri_status mask_work(Call* call) {
  return suri_grammar_mask_candidates(call->handle, list_of(call), count_of(call));
}

static VALUE grammar_mask(VALUE self, VALUE list) {
  Call call = {.work = mask_work, .owner = self, .bytes = private_bytes(list)};
  run_call(&call, Qnil);
  return call.bytes;
}

static suri_status accept_work(Call* call) {
  return suri_grammar_accept(call->handle, *(suri_token*)call->arguments);
}

static VALUE grammar_accept(VALUE self, VALUE token) {
  suri_token id = NUM2INT(token);
  return run_call(&(Call){.work = accept_work, .owner = self, .arguments = &id}, Qnil);
}

void define_sampling(void) {
  rb_define_singleton_method(native_module, "candidates", candidates, 1);
  rb_define_singleton_method(native_module, "sample", sample, 4);
  rb_define_singleton_method(native_module, "draw", draw, 3);
  rb_define_method(grammar_class, "compile", grammar_compile, 2);
  rb_define_method(grammar_class, "mask", grammar_mask, 1);
  rb_define_method(grammar_class, "accept", grammar_accept, 1);
}
