/* Does one kind of work through the C API again and again, with memory running out at another allocation each
 * time. The work must give its usual result or say that memory is short, and the next must give the usual.
 *
 *     starved_caller POINTS WORK MODEL REQUEST FOLDER [DRAFT_MODEL]
 */
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <suri/suri.h>
#include <unistd.h>

#include "failing_memory.h"

#define TRY(call) (status = status == SURI_OK ? (call) : status)
#define COUNT(array) (sizeof(array) / sizeof *(array))

static const char *model_path, *request, *folder;
static char state_path[4096];
static suri_load_options options = {.size = sizeof options, .context = 384, .threads = 2, .devices = "none"};
static suri_model* model;
static suri_engine* engine;
static suri_context* context;
static uint64_t digest;

static void require(bool holds, const char* otherwise) {
  if (holds) return;
  shortage->end = 0;
  fprintf(stderr, "at allocation %lld: %s; the last error is: %s\n", (long long)shortage->first, otherwise,
          suri_last_error());
  exit(1);
}

static void note(const void* bytes, size_t size) {
  for (size_t i = 0; i < size; ++i) digest = digest * 1099511628211U + ((const unsigned char*)bytes)[i] + 1;
}

/* ---- Requests ---- */

static suri_status note_result(suri_stream* stream, size_t index) {
  suri_result* result = NULL;
  suri_buffer* json = NULL;
  suri_status status = suri_stream_result(stream, index, &result);
  if (TRY(suri_result_json(result, &json)) == SURI_OK) {
    const char* text = suri_buffer_data(json);
    note(text, strstr(text, "\"usage\"") - text); /* what follows depends on the cache and the clock */
    size_t count = 0;
    const float* embedding = suri_result_embedding(result, &count);
    note(embedding, count * sizeof *embedding);
  }
  suri_release(json);
  suri_release(result);
  return status;
}

static suri_status note_results(suri_stream* stream) {
  suri_status status = SURI_OK;
  for (size_t index = 0; index < suri_stream_result_count(stream); ++index) TRY(note_result(stream, index));
  return status;
}

static suri_status ask(suri_status (*start)(suri_engine*, const char*, suri_stream**)) {
  suri_stream* stream = NULL;
  suri_status status = start(engine, request, &stream);
  if (status != SURI_OK) return status;
  for (suri_result* piece; !suri_stream_is_done(stream); suri_release(piece)) {
    const suri_status of_piece = suri_stream_next(stream, -1, &piece);
    TRY(of_piece);
  }
  if (status != SURI_OK) {
    shortage->end = 0;
    require(note_results(stream) != SURI_OK, "a result that lost a piece passes for whole");
  }
  TRY(note_results(stream));
  suri_release(stream);
  return status;
}

static suri_status generate(void) { return ask(suri_generate); }
static suri_status embed(void) { return ask(suri_embed); }
static suri_status rerank(void) { return ask(suri_rerank); }

/* Each time it first loads what the time before has saved, or failed to replace. */
static suri_status use_state_file(void) {
  suri_buffer* tokens = NULL;
  suri_status status = suri_engine_clear_cache(engine);
  if (access(state_path, F_OK) == 0) TRY(suri_engine_load_state(engine, state_path, &tokens));
  require(status == SURI_OK || tokens == NULL, "a call that failed gave a handle");
  suri_release(tokens);
  TRY(generate());
  return TRY(suri_engine_save_state(engine, state_path, NULL, 0, NULL));
}

/* ---- Sequences ---- */

static suri_status decode(suri_sequence* sequence, const suri_token* tokens, size_t count) {
  float logits[512] = {0};
  const suri_input input = {sizeof input, sequence, tokens, count, .first_output = count - 1, .outputs = 1};
  const suri_status status = suri_decode(context, &input, 1, SURI_OUTPUT_LOGITS, logits, COUNT(logits));
  note(logits, sizeof logits);
  return status;
}

/* One that fails must have changed nothing, so that it can be done again. */
static suri_status shift(suri_sequence* sequence, size_t length) {
  if (suri_sequence_shift(sequence, 3, length, 5) == SURI_OK) return SURI_OK;
  shortage->end = 0;
  return suri_sequence_shift(sequence, 3, length, 5);
}

static suri_status run_own_loop(void) {
  suri_token tokens[70];
  for (size_t i = 0; i < COUNT(tokens); ++i) tokens[i] = 40 + (suri_token)i;
  suri_sequence *sequence = NULL, *fork = NULL;
  suri_status status = suri_sequence_create(context, &sequence);
  TRY(decode(sequence, tokens, COUNT(tokens)));
  TRY(suri_sequence_snapshot(sequence));
  TRY(suri_sequence_fork(sequence, &fork));
  TRY(decode(fork, tokens, COUNT(tokens)));
  TRY(suri_sequence_truncate(fork, COUNT(tokens)));
  TRY(shift(fork, COUNT(tokens)));
  TRY(decode(fork, tokens, 1));
  TRY(decode(sequence, tokens, 1));
  suri_release(fork);
  suri_release(sequence);
  return status;
}

/* ---- Loading ---- */

static suri_status open_engine(void) {
  suri_status status = suri_model_open(model_path, NULL, &model);
  return TRY(suri_engine_create(model, &options, &engine));
}

static suri_status open_context(void) {
  suri_status status = suri_model_open(model_path, NULL, &model);
  return TRY(suri_context_create(model, &options, &context));
}

static void close_all(void) {
  suri_release(engine);
  suri_release(context);
  suri_release(model);
  engine = NULL, context = NULL, model = NULL;
}

static suri_status load(void) {
  suri_status status = open_engine();
  TRY(generate());
  close_all();
  return status;
}

/* The first engine stores the prompt, and the second finds it. */
static suri_status restart(void) {
  options.cache_folder = folder;
  suri_status status = load();
  return TRY(load());
}

static suri_status empty_cache_folder(void) {
  char pattern[4096];
  snprintf(pattern, sizeof pattern, "%s/*.suri-prefix", folder);
  glob_t found = {0};
  glob(pattern, 0, NULL, &found);
  for (size_t i = 0; i < found.gl_pathc; ++i) unlink(found.gl_pathv[i]);
  globfree(&found);
  return SURI_OK;
}

/* ---- The sweep ---- */

struct Work {
  const char* name;
  suri_status (*prepare)(void);
  suri_status (*run)(void);
  bool can_stay_prepared;
};

static const struct Work kWorks[] = {
    {"generate", open_engine, generate, true},      {"embed", open_engine, embed, true},
    {"rerank", open_engine, rerank, true},          {"state", open_engine, use_state_file, true},
    {"sequence", open_context, run_own_loop, true}, {"load", empty_cache_folder, load, false},
    {"restart", empty_cache_folder, restart, false}};

static suri_status run(const struct Work* work, int64_t first, int64_t count) {
  digest = 0;
  shortage->asked = 0;
  shortage->first = first;
  shortage->end = first + count;
  const suri_status status = work->run();
  shortage->end = 0;
  return status;
}

static void prepare(const struct Work* work) {
  close_all();
  require(work->prepare() == SURI_OK, "it cannot be prepared");
}

/* New handles build things at their first use. Old ones have a cache, and would run out of leaked pages. */
static int sweep(const struct Work* work, int64_t points, bool has_new_handles, int64_t refusals) {
  prepare(work);
  require(run(work, 0, 0) == SURI_OK, "it fails with all the memory");
  const uint64_t usual = digest;
  if (has_new_handles) prepare(work);
  run(work, 0, 0);
  const int64_t allocations = shortage->asked;
  const int64_t stride = allocations / points + 1;
  int failures = 0;
  for (int64_t first = refusals == 1 ? 0 : stride / 2; first < allocations; first += stride) {
    if (has_new_handles) prepare(work);
    if (run(work, first, refusals) == SURI_OK) {
      require(digest == usual, "the result is wrong");
    } else {
      require(strstr(suri_last_error(), "memory") || strstr(suri_last_error(), "bad_alloc"),
              "the error does not name the cause");
      ++failures;
    }
    require(run(work, first, 0) == SURI_OK, "the next try fails");
    require(digest == usual, "the next result is wrong");
  }
  close_all();
  return failures;
}

int main(int count, char** words) {
  const struct Work* work = kWorks;
  while (strcmp(work->name, words[2]) != 0) ++work;
  model_path = words[3], request = words[4], folder = words[5];
  options.draft_model = count > 6 ? words[6] : NULL;
  snprintf(state_path, sizeof state_path, "%s/state", folder);
  for (int has_new_handles = !work->can_stay_prepared; has_new_handles < 2; ++has_new_handles) {
    require(sweep(work, atoll(words[1]), has_new_handles, 1) > 0, "no single refusal was noticed");
    require(sweep(work, atoll(words[1]), has_new_handles, INT32_MAX) > 0, "no lasting shortage was noticed");
  }
}
