/* The C interface of suri. docs/c-api.md has the fields of its JSON texts, and what a release may change.
 *
 * - A handle starts with one reference, and holds references to the handles that it needs.
 * - Any thread may call any function. Calls on one handle take turns where they must.
 * - A struct starts with its own size. Zero the rest, which gives the defaults, and set what you need.
 *   A null pointer in place of options gives the defaults too.
 * - A function that fails sets its `out` handle to null, and changes nothing else.
 * - Texts are UTF-8 and end with a zero byte, unless a size goes with them.
 * - A callback must not throw or jump out, and must not call this library.
 */
#ifndef SURI_SURI_H_
#define SURI_SURI_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SURI_API __attribute__((visibility("default")))

/* Goes up by one with each release that adds to this file. */
#define SURI_ABI_VERSION 1

typedef int32_t suri_token;

typedef struct suri_buffer suri_buffer;     /* bytes that the library made */
typedef struct suri_model suri_model;       /* an open model file, with its tokenizer but not its weights */
typedef struct suri_engine suri_engine;     /* loaded weights that serve requests */
typedef struct suri_stream suri_stream;     /* a request */
typedef struct suri_result suri_result;     /* a piece of one of its results, or a whole one */
typedef struct suri_context suri_context;   /* loaded weights for your own loop */
typedef struct suri_sequence suri_sequence; /* a text in a context, with the state that it left */
typedef struct suri_adapter suri_adapter;   /* a LoRA or a control vector, for one engine or context */
typedef struct suri_sampler suri_sampler;   /* a chain of samplers */
typedef struct suri_grammar suri_grammar;   /* a place in a grammar, a pattern or a schema */

/* ---- Errors, handles and logs ---- */

typedef enum suri_status {
  SURI_OK = 0,
  SURI_ERROR_ARGUMENT = 1,    /* a value is out of range or makes no sense */
  SURI_ERROR_FORMAT = 2,      /* a file, a template or a grammar is damaged */
  SURI_ERROR_UNSUPPORTED = 3, /* valid, but not implemented */
  SURI_ERROR_LIMIT = 4,       /* it does not fit the context, the memory or a documented limit */
  SURI_ERROR_IO = 5,          /* the system refused */
  SURI_ERROR_CANCELLED = 6,   /* a progress callback said so */
  SURI_ERROR_CLOSED = 7,      /* the engine was closed, or belongs to the parent of this process */
  SURI_ERROR_OTHER = 8
} suri_status;

/* Why this thread's last failed call failed, in one line. Valid until its next call fails. */
SURI_API const char* suri_last_error(void);

SURI_API const char* suri_version(void);
SURI_API int32_t suri_abi_version(void);

/* For a handle of any type. Null is passed over. */
SURI_API void suri_retain(const void* handle);
SURI_API void suri_release(const void* handle);

/* The data is aligned for any type. A zero byte follows it, and is not counted. */
SURI_API const void* suri_buffer_data(const suri_buffer* buffer);
SURI_API size_t suri_buffer_size(const suri_buffer* buffer);

typedef enum suri_log_level { SURI_LOG_DEBUG = 0, SURI_LOG_INFO = 1, SURI_LOG_WARNING = 2 } suri_log_level;
typedef void (*suri_log_callback)(suri_log_level level, const char* line, void* data);

/* Any thread may log, one at a time. Null, as at the start, drops the lines. Once this returns, the callback
 * before it is no longer running. */
SURI_API void suri_set_log_callback(suri_log_callback callback, void* data);

/* Called on the caller's thread with a share that rises from 0 to 1. False cancels the work. */
typedef bool (*suri_progress_callback)(float done, void* data);

/* JSON: the processor, its memory and the back end. */
SURI_API suri_status suri_system_info(suri_buffer** out);

/* JSON: the GPUs, and their memory. The first call starts Vulkan's drivers, which can take a second. */
SURI_API suri_status suri_list_devices(suri_buffer** out);

/* ---- Models and tokens ---- */

/* JSON: the format and the keys of a GGUF file or a Hugging Face folder, of any architecture. */
SURI_API suri_status suri_file_info(const char* path, suri_buffer** out);

typedef struct suri_model_options {
  size_t size;
  const char* chat_template;    /* a built-in name or Jinja, in place of the model's own */
  const char* quantize;         /* such as "Q8_0": the weights are quantized as they are loaded */
  const char* const* overrides; /* each "KEY=TYPE:VALUE", where TYPE is int, float, bool or str */
  size_t override_count;
  bool tokenizer_only; /* the file need have no weights, and none can be loaded */
} suri_model_options;

/* `path` is a GGUF file, any shard of one, or a Hugging Face folder. No weight is read. */
SURI_API suri_status suri_model_open(const char* path, const suri_model_options* options, suri_model** out);

/* JSON: sizes, special tokens, and what the model and its chat template can do. */
SURI_API suri_status suri_model_info(suri_model* model, suri_buffer** out);

enum {
  SURI_TOKENIZE_ADD_SPECIAL = 1,  /* add BOS, EOS, CLS and SEP where the model asks for them */
  SURI_TOKENIZE_PARSE_SPECIAL = 2 /* read the spelling of a control token as that token */
};

/* `out` gets an array of suri_token. */
SURI_API suri_status suri_tokenize(suri_model* model, const char* text, size_t text_size, uint32_t flags,
                                   suri_buffer** out);

enum {
  SURI_DETOKENIZE_SHOW_CONTROL = 1, /* spell control tokens out */
  SURI_DETOKENIZE_CONTINUES = 2     /* the tokens follow others, so a space at their start stays */
};

/* Bytes that make no whole character become U+FFFD. */
SURI_API suri_status suri_detokenize(suri_model* model, const suri_token* tokens, size_t count,
                                     uint32_t flags, suri_buffer** out);

/* The texts live as long as the model, and have no zero byte at their end. `size` becomes the bytes that were
 * filled. */
typedef struct suri_token_info {
  size_t size;
  const char* piece; /* the bytes that it stands for, which need not be whole characters */
  size_t piece_size;
  const char* spelling; /* as the vocabulary has it */
  size_t spelling_size;
  int32_t type; /* GGUF's: 1 normal, 2 unknown, 3 control, 4 user-defined, 5 unused, 6 byte */
  float score;  /* 0 unless the file has scores */
  bool ends_generation;
} suri_token_info;

SURI_API suri_status suri_token_describe(suri_model* model, suri_token token, suri_token_info* info);

/* JSON to JSON: the prompt that `suri_generate` would make of a request with `messages`. */
SURI_API suri_status suri_format_chat(suri_model* model, const char* request, suri_buffer** out);

/* ---- Loading ---- */

typedef struct suri_load_options {
  size_t size;
  int32_t context;     /* tokens that all sequences hold together; 0 for the trained length, or what fits */
  int32_t parallel;    /* sequences that run at once; 0 for 8. Further requests wait */
  int32_t step_tokens; /* 0 for 512 */
  int32_t threads;     /* 0 for one on each core that the process may use */
  const char* backend; /* "cpu" (default) or "reference" */
  /* Of the cache: "f16" (default), "f32", "q8_0" or "q4_0". llama.cpp's other types become the next more
   * precise one, with a warning in the log. */
  const char* key_type;
  const char* value_type;
  const char* cache_folder; /* where an engine keeps long prompts for after a restart */
  suri_progress_callback on_progress;
  void* progress_data;

  /* Each of these is the model's own setting while it is null or 0. */
  const char* rope_scaling; /* "none", "linear" or "yarn" */
  float rope_base;
  float rope_factor; /* how many times longer the context becomes */
  int32_t yarn_original_context;
  float yarn_extrapolation; /* below 0 for none */
  float yarn_attention;
  float yarn_beta_fast;
  float yarn_beta_slow;

  bool no_mmap;    /* read all the weights at the start */
  bool lock;       /* keep the weights out of swap */
  bool interleave; /* spread the weights over the memory nodes */

  /* Drafts make an engine faster, and change no result. A context has none. */
  const char* speculation; /* "none", or sources with commas between them; null for all that can be had */
  const char* draft_model; /* the path of a small model with the same tokens */
  const char* draft_key_type;
  const char* draft_value_type;
  int32_t draft_max; /* tokens in one draft; 0 for 16 */
  int32_t draft_min; /* a shorter draft is dropped */
  float draft_p_min; /* a model stops drafting at a token that it finds less likely */

  /* Only an engine reads pictures. Without a path, it uses the encoder of a Hugging Face folder that has one.
   */
  bool no_projector;
  const char* projector;    /* llama.cpp's mmproj file, or a folder */
  int32_t image_min_tokens; /* of a picture, if the encoder takes any size; 0 for the model's own */
  int32_t image_max_tokens;
  const char* image_folder; /* requests may name the files inside it; by default they must bring the bytes */
  bool any_image_file;      /* they may name any file: only for requests that you trust */

  /* By default, as many of the last layers as fit go to the cards, or without one to the integrated GPUs. */
  const char* devices;       /* "none", or names such as "Vulkan0" with commas between them */
  const float* tensor_split; /* each device's share of the layers; by default by their free memory */
  size_t tensor_split_count;
  /* Each "PATTERN=DEVICE", where DEVICE may be CPU. The first whose pattern is in a tensor's name holds. */
  const char* const* tensor_overrides;
  size_t tensor_override_count;
  int64_t gpu_spare_bytes;   /* left free on each; 0 for an eighth, at most 512 MiB; below 0 for none */
  int32_t max_gpu_layers;    /* counting the output as one; 0 for no limit */
  int32_t cpu_expert_layers; /* so many first layers keep their experts on the CPU */
  bool no_gpu_layers;        /* only what `tensor_overrides` sends there goes to a GPU */
  bool projector_on_cpu;     /* else it goes to the first GPU, if the model's layers fit too */
  bool draft_on_cpu;         /* the same for the draft model */
} suri_load_options;

/* JSON: the memory that loading would take, and whether it fits. No weight is read. */
SURI_API suri_status suri_plan(suri_model* model, const suri_load_options* options, suri_buffer** out);

/* ---- Requests ---- */

SURI_API suri_status suri_engine_create(suri_model* model, const suri_load_options* options,
                                        suri_engine** out);

/* Cancels the requests, waits for the calls under way and frees the weights, whoever still holds a
 * reference. Streams can still be read. Closing twice is harmless, and the last release closes too. */
SURI_API void suri_engine_close(suri_engine* engine);

/* JSON: the plan that it was loaded with, and whether it reads pictures. It does not wait. */
SURI_API suri_status suri_engine_info(suri_engine* engine, suri_buffer** out);

/* Loads an encoder of pictures in place of the one that it has, or with a null path releases that. The counts
 * are as in the options. It waits for the step that is running. */
SURI_API suri_status suri_engine_set_projector(suri_engine* engine, const char* path,
                                               int32_t image_min_tokens, int32_t image_max_tokens);

typedef struct suri_projector_options {
  size_t size;
  int32_t image_min_tokens;
  int32_t image_max_tokens;
  bool on_cpu; /* even if the engine was loaded without `projector_on_cpu` */
} suri_projector_options;

/* The same, with more options. */
SURI_API suri_status suri_engine_load_projector(suri_engine* engine, const char* path,
                                                const suri_projector_options* options);

/* JSON to JSON: the tokens of the prompt that `suri_generate` would make of a request, and its pictures. */
SURI_API suri_status suri_engine_tokenize(suri_engine* engine, const char* request, suri_buffer** out);

/* Each reads a request in JSON, and queues it. Templates, tokenizing, grammars and the decoding of pictures
 * run before it returns. */
SURI_API suri_status suri_generate(suri_engine* engine, const char* request, suri_stream** out);
SURI_API suri_status suri_embed(suri_engine* engine, const char* request, suri_stream** out);
SURI_API suri_status suri_rerank(suri_engine* engine, const char* request, suri_stream** out);

/* Writes the cached state of a prompt, and of its first reply as far as that has been read, to a file. The
 * request is `stream`, or if that is null the latest generation or loaded state. `most_tokens` is 0 for all.
 * `saved`, unless null, gets the count, which is lower if the cache has lost the text or the context shifted.
 */
SURI_API suri_status suri_engine_save_state(suri_engine* engine, const char* path, const suri_stream* stream,
                                            size_t most_tokens, size_t* saved);

/* Adds a saved text to the cache. `tokens`, unless null, gets an array of suri_token, in which those of
 * pictures are negative. */
SURI_API suri_status suri_engine_load_state(suri_engine* engine, const char* path, suri_buffer** tokens);

SURI_API suri_status suri_engine_clear_cache(suri_engine* engine);

/* Waits up to `timeout_ms`, or if that is negative for as long as it takes, for what is new of any result.
 * `out` gets null if the time runs out or the stream is done. What is not read piles up in one piece,
 * within a limit on log-probabilities.
 * A result that fails gives its status here in place of its last piece, and again from
 * `suri_stream_result`. The other results go on. */
SURI_API suri_status suri_stream_next(suri_stream* stream, int32_t timeout_ms, suri_result** out);

/* Whether the last piece of each result has been read. */
SURI_API bool suri_stream_is_done(const suri_stream* stream);

/* One result for each completion, input or document. */
SURI_API size_t suri_stream_result_count(const suri_stream* stream);

/* Reads the stream to its end, and gives all the pieces of one result joined, those read before too. */
SURI_API suri_status suri_stream_result(suri_stream* stream, size_t index, suri_result** out);

/* Returns at once. The open results end as SURI_FINISH_CANCELLED. The last release cancels too. */
SURI_API void suri_stream_cancel(suri_stream* stream);

/* For event loops. It is called on the engine's thread when `suri_stream_next` may have something new, and on
 * this one if it has already: then read until that gives SURI_OK and null. It must return soon. This function
 * and the stream's last release wait for a call that is running, so hold no lock around them that it takes.
 */
SURI_API void suri_stream_on_news(suri_stream* stream, void (*callback)(void* data), void* data);

/* The same for poll(): a descriptor that is readable while `suri_stream_next` would not wait. Do not read or
 * close it; it goes with the stream. */
SURI_API suri_status suri_stream_descriptor(suri_stream* stream, int* out);

typedef enum suri_finish {
  SURI_FINISH_NONE = 0, /* more pieces follow */
  SURI_FINISH_END = 1,
  SURI_FINISH_TOOL_CALLS = 2,
  SURI_FINISH_STOP_STRING = 3,
  SURI_FINISH_MAX_TOKENS = 4,
  SURI_FINISH_CONTEXT_FULL = 5,
  SURI_FINISH_CANCELLED = 6
} suri_finish;

/* What these give lives as long as the result. `size` and `count` may be null. */
SURI_API size_t suri_result_index(const suri_result* result);
SURI_API suri_finish suri_result_finish(const suri_result* result);
SURI_API const char* suri_result_text(const suri_result* result, size_t* size);
SURI_API const char* suri_result_reasoning(const suri_result* result, size_t* size);
SURI_API const suri_token* suri_result_tokens(const suri_result* result, size_t* count);
/* One row, or without pooling one for each token. For a document, its relevance alone. */
SURI_API const float* suri_result_embedding(const suri_result* result, size_t* count);

/* JSON: all but the embedding, with the tool calls, log-probabilities and timings. */
SURI_API suri_status suri_result_json(const suri_result* result, suri_buffer** out);

/* ---- Adapters ---- */

typedef enum suri_adapter_kind {
  SURI_ADAPTER_LORA = 0,          /* a GGUF file or a PEFT folder */
  SURI_ADAPTER_CONTROL_VECTOR = 1 /* a GGUF file */
} suri_adapter_kind;

typedef struct suri_adapter_options {
  size_t size;
  int32_t kind;        /* a suri_adapter_kind */
  int32_t first_layer; /* of a control vector, counted from 1 and with both ends; 0 for no bound */
  int32_t last_layer;
} suri_adapter_options;

/* At any time, also while requests run. Loading applies nothing. An adapter stays in memory while it has a
 * reference, is a default, or is in use by a request. */
SURI_API suri_status suri_engine_load_adapter(suri_engine* engine, const char* path,
                                              const suri_adapter_options* options, suri_adapter** out);
SURI_API suri_status suri_context_load_adapter(suri_context* context, const char* path,
                                               const suri_adapter_options* options, suri_adapter** out);

/* What a request's `lora` or `control_vectors` calls it. Each kind counts from 0, and no id is used twice. */
SURI_API int32_t suri_adapter_id(const suri_adapter* adapter);

typedef struct suri_adapter_use {
  suri_adapter* adapter;
  float scale; /* 1 as it was trained; 0 for no effect */
} suri_adapter_use;

/* These replace the defaults of both kinds, for later requests or inputs that choose none themselves. */
SURI_API suri_status suri_engine_set_adapters(suri_engine* engine, const suri_adapter_use* uses,
                                              size_t count);
SURI_API suri_status suri_context_set_adapters(suri_context* context, const suri_adapter_use* uses,
                                               size_t count);

/* ---- Sequences ---- */

SURI_API suri_status suri_context_create(suri_model* model, const suri_load_options* options,
                                         suri_context** out);

/* JSON, as for an engine. */
SURI_API suri_status suri_context_info(suri_context* context, suri_buffer** out);

SURI_API suri_status suri_sequence_create(suri_context* context, suri_sequence** out);

/* The two share their state until one of them changes it. */
SURI_API suri_status suri_sequence_fork(suri_sequence* sequence, suri_sequence** out);

SURI_API size_t suri_sequence_length(suri_sequence* sequence);

/* Each gives an array of int32_t. */
SURI_API suri_status suri_sequence_tokens(suri_sequence* sequence, suri_buffer** out);
SURI_API suri_status suri_sequence_positions(suri_sequence* sequence, suri_buffer** out);

typedef enum suri_output {
  SURI_OUTPUT_LOGITS = 0,
  SURI_OUTPUT_HIDDEN = 1, /* the last hidden states, before any pooling */
  SURI_OUTPUT_SCORE = 2,  /* a classifier's: of the first token for an encoder, and else of the last */
  SURI_OUTPUT_SOURCE = 3  /* no rows: an encoder-decoder's input, which a new sequence takes for good */
} suri_output;

/* Floats in one row of that output. */
SURI_API suri_status suri_output_width(suri_context* context, suri_output output, size_t* width);

typedef struct suri_input {
  size_t size;
  suri_sequence* sequence;
  const suri_token* tokens;
  size_t count;
  const int32_t* positions; /* null to follow the sequence's last one */
  size_t first_output;      /* the tokens [first_output, first_output + outputs) each give a row */
  size_t outputs;
  const int32_t* segments; /* for a pair of texts, 0 or 1 for each token, if the model tells them apart */
  const suri_adapter_use* adapters; /* null for the context's defaults */
  size_t adapter_count;
} suri_input;

/* Appends each input to its own sequence, as one batch, and writes the rows in order. `capacity` counts
 * floats. The rows do not depend on the other inputs, or on how a text is divided between calls.
 * An encoder reads each input as a whole text instead, and appends nothing. */
SURI_API suri_status suri_decode(suri_context* context, const suri_input* inputs, size_t input_count,
                                 suri_output output, float* rows, size_t capacity);

/* Goes back to exactly this length. A window or a recurrent state can do so only near its end, or at a
 * snapshot, and is otherwise unsupported. */
SURI_API suri_status suri_sequence_truncate(suri_sequence* sequence, size_t length);

/* Goes back to the greatest length up to this one that the state allows. */
SURI_API suri_status suri_sequence_rewind(suri_sequence* sequence, size_t length);

/* Makes the present length one to come back to, for as long as there is room. */
SURI_API suri_status suri_sequence_snapshot(suri_sequence* sequence);

/* These change the tokens at the indices [first, end), without reading any again. A removal leaves a gap in
 * the positions, which a shift can close. */
SURI_API suri_status suri_sequence_remove(suri_sequence* sequence, size_t first, size_t end);
SURI_API suri_status suri_sequence_shift(suri_sequence* sequence, size_t first, size_t end, int32_t distance);
SURI_API suri_status suri_sequence_divide(suri_sequence* sequence, size_t first, size_t end, int32_t divisor);

/* The files are those of an engine. */
SURI_API suri_status suri_sequence_save(suri_sequence* sequence, const char* path);
SURI_API suri_status suri_sequence_load(suri_context* context, const char* path, suri_sequence** out);

/* ---- Samplers and grammars ---- */

/* `settings` is JSON with the sampling fields of a request. The chain picks what that request would. */
SURI_API suri_status suri_sampler_create(suri_model* model, const char* settings, suri_sampler** out);

/* Spoils the logits. The penalties look at `history`. `position` picks the random number: a request gives the
 * count of all tokens before this one, with the prompt. */
SURI_API suri_status suri_sampler_pick(suri_sampler* sampler, float* logits, size_t logit_count,
                                       const suri_token* history, size_t history_count, int32_t position,
                                       suri_token* out);

typedef struct suri_candidate {
  suri_token token;
  float logit; /* minus infinity bans it */
  float probability;
} suri_candidate;

/* Single samplers, on a list of distinct tokens. Each drops the banned tokens and those that it cuts, lowers
 * `count`, sorts the rest with the likeliest first, and sets their probabilities. */
SURI_API suri_status suri_sample_softmax(suri_candidate* list, size_t* count);
SURI_API suri_status suri_sample_top_k(suri_candidate* list, size_t* count, size_t k);
SURI_API suri_status suri_sample_top_p(suri_candidate* list, size_t* count, float p, size_t min_keep);
SURI_API suri_status suri_sample_min_p(suri_candidate* list, size_t* count, float p, size_t min_keep);
SURI_API suri_status suri_sample_typical(suri_candidate* list, size_t* count, float p, size_t min_keep);
SURI_API suri_status suri_sample_tail_free(suri_candidate* list, size_t* count, float z, size_t min_keep);
SURI_API suri_status suri_sample_top_n_sigma(suri_candidate* list, size_t* count, float n);
/* XTC, without its coin. */
SURI_API suri_status suri_sample_top_choices(suri_candidate* list, size_t* count, float threshold,
                                             size_t min_keep);
SURI_API suri_status suri_sample_temperature(suri_candidate* list, size_t* count, float temperature);
/* A temperature from `low` to `high`, by the entropy of the list. */
SURI_API suri_status suri_sample_entropy(suri_candidate* list, size_t* count, float low, float high,
                                         float exponent);
SURI_API suri_status suri_sample_penalties(suri_candidate* list, size_t* count, const suri_token* recent,
                                           size_t recent_count, float repeat, float frequency,
                                           float presence);
/* Mirostat 1 or 2 for the surprise `mu`, in bits. After a draw of probability p, lower `mu` by
 * eta * (-log2(p) - tau). Version 1 fits its curve to the `fitted` likeliest tokens, usually 100. */
SURI_API suri_status suri_sample_mirostat(suri_candidate* list, size_t* count, int32_t version, float mu,
                                          size_t fitted);

/* Draws by the logits. The same seed and counter give the same draw. `out` gets an index into the list. */
SURI_API suri_status suri_sample_draw(const suri_candidate* list, size_t count, uint64_t seed,
                                      uint64_t counter, size_t* out);

/* `constraint` is JSON with one of a request's `grammar`, `regex`, `json_schema` and `response_format`. */
SURI_API suri_status suri_grammar_create(suri_model* model, const char* constraint, suri_grammar** out);

/* Each gives the tokens that may not come next the logit minus infinity. */
SURI_API suri_status suri_grammar_mask(suri_grammar* grammar, float* logits, size_t count);
SURI_API suri_status suri_grammar_mask_candidates(suri_grammar* grammar, suri_candidate* list, size_t count);

SURI_API suri_status suri_grammar_accept(suri_grammar* grammar, suri_token token);
SURI_API suri_status suri_grammar_reset(suri_grammar* grammar);

/* Whether the text may end here. */
SURI_API bool suri_grammar_is_complete(suri_grammar* grammar);

/* ---- Quantizing ---- */

typedef struct suri_quantize_options {
  size_t size;
  const char* importance_path; /* a file of `suri imatrix` or llama-imatrix */
  suri_progress_callback on_progress;
  void* progress_data;
  int32_t threads;
  bool pure; /* give every matrix the main type */
  bool allow_requantize;
  bool leave_output; /* keep the output layer as it is */
} suri_quantize_options;

/* From one GGUF file to another. `type` is a name such as "Q4_K_M", GGUF's number for it, or "COPY". */
SURI_API suri_status suri_quantize(const char* input_path, const char* output_path, const char* type,
                                   const suri_quantize_options* options);

#ifdef __cplusplus
}
#endif

#endif
