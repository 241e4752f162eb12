#pragma once

#include <mutex>

#include "capi/boundary.h"
#include "engine/reply_writer.h"
#include "protocol/chat_formats.h"
#include "protocol/prompt_fields.h"

struct suri_model final : suri::capi::Handle {
  suri_model(const std::string& path, const suri_model_options& given);

  suri::Lexicon lexicon() const { return {tokenizer, outline ? outline->vocabulary : tokenizer.size()}; }

  const suri::ModelOptions options;
  const suri::Checkpoint checkpoint;
  // As the file has it. Each load builds its own, for its context and rope. Empty for a tokenizer alone.
  const std::optional<suri::Model> outline;
  const suri::Tokenizer tokenizer;
  const suri::IndexedTokenizer indexed;
  const suri::ChatFormats formats;
  const suri::SamplingOptions sampling;

  // For a request's own template. The last one is kept, since probing a template takes many renders.
  std::shared_ptr<const suri::ChatFormat> format_for(const std::string& name_or_source);

 private:
  std::mutex mutex_;
  std::string last_source_;
  std::shared_ptr<const suri::ChatFormat> last_format_;
};
