#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>
#include <suri/suri.hpp>

#include "support/files.h"

// These tests see only the public headers.
namespace capi_test {

namespace api = suri::v1;
using Value = nlohmann::json;
using suri::testing::TempFolder;
using testing::HasSubstr;

inline std::string model_path(const std::string& name) { return suri::testing::fixture("models/" + name); }

inline api::Engine load_engine(const std::string& name = "llama") {
  return api::Engine(api::Model(model_path(name)), {.threads = 1});
}

inline Value value_of(const std::string& text) { return Value::parse(text); }

inline std::string request_with(const Value& more = Value::object()) {
  Value request = {{"prompt", "Once upon a time"}, {"seed", 7}, {"max_tokens", 12}, {"ignore_eos", true}};
  request.update(more);
  return request.dump();
}

inline std::string endless_request() { return request_with({{"max_tokens", -1}, {"context_shift", true}}); }

template <class Work>
void expect_status(suri_status status, const std::string& words, Work work) {
  try {
    work();
    ADD_FAILURE() << "no error with: " << words;
  } catch (const api::Error& error) {
    EXPECT_EQ(error.status(), status) << error.what();
    EXPECT_THAT(error.what(), HasSubstr(words));
  }
}

}  // namespace capi_test
