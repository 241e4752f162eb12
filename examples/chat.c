/* Streams the answer to a question. Usage: chat MODEL */
#include <stdio.h>
#include <suri/suri.h>

static const char* const request =
    "{\"messages\": [{\"role\": \"user\", \"content\": \"What is the capital of France?\"}],"
    " \"temperature\": 0, \"max_tokens\": 64}";

int main(int argc, char** argv) {
  if (argc != 2) {
    fputs("usage: chat MODEL\n", stderr);
    return 2;
  }
  const suri_load_options options = {.size = sizeof options, .context = 2048};
  suri_model* model = NULL;
  suri_engine* engine = NULL;
  suri_stream* stream = NULL;

  suri_status status = suri_model_open(argv[1], NULL, &model);
  if (status == SURI_OK) status = suri_engine_create(model, &options, &engine);
  if (status == SURI_OK) status = suri_generate(engine, request, &stream);
  while (status == SURI_OK && !suri_stream_is_done(stream)) {
    suri_result* piece = NULL;
    status = suri_stream_next(stream, -1, &piece);
    if (piece != NULL) fputs(suri_result_text(piece, NULL), stdout);
    fflush(stdout);
    suri_release(piece);
  }
  putchar('\n');
  if (status != SURI_OK) fprintf(stderr, "%s\n", suri_last_error());

  suri_release(stream);
  suri_release(engine);
  suri_release(model);
  return status != SURI_OK;
}
