#include "SuriModule.h"

#include "call.h"
#include "loading.h"

namespace suri_react_native::methods {
namespace {

jsi::Value load(const Call& call) {
  return call.start(load_job(call.runtime, call.at(1).asObject(call.runtime), call.dispatcher));
}

jsi::Value release(const Call& call) {
  const auto model = call.handle<Model>(1);
  // Moved, so that the freeing is not left to the garbage collector.
  return call.start([file = std::move(model->file), engine = std::move(model->engine)] {
    if (engine) suri_engine_close(engine.get());
    return nullptr;
  });
}

jsi::Value model_info(const Call& call) {
  return call.json(make<suri_buffer>(suri_model_info, call.file(0).get()));
}

jsi::Value engine_info(const Call& call) {
  const auto plan = call.handle<Model>(0)->plan;
  return call.json(plan ? plan : make<suri_buffer>(suri_engine_info, call.engine(0).get()));
}

jsi::Value tokenize(const Call& call) {
  const std::string text = call.text(1);
  const uint32_t flags = SURI_TOKENIZE_PARSE_SPECIAL | (call.flag(2) ? SURI_TOKENIZE_ADD_SPECIAL : 0);
  const auto tokens = make<suri_buffer>(suri_tokenize, call.file(0).get(), text.data(), text.size(), flags);
  return call.numbers(contents<suri_token>(tokens));
}

jsi::Value detokenize(const Call& call) {
  const std::vector<suri_token> tokens = call.tokens(1);
  const uint32_t flags = SURI_DETOKENIZE_SHOW_CONTROL | (call.flag(2) ? SURI_DETOKENIZE_CONTINUES : 0);
  const auto text =
      make<suri_buffer>(suri_detokenize, call.file(0).get(), tokens.data(), tokens.size(), flags);
  return call.quoted(contents<char>(text));
}

jsi::Value token_bytes(const Call& call) {
  suri_token_info info{};
  info.size = sizeof info;
  check(suri_token_describe(call.file(0).get(), static_cast<suri_token>(call.number(1)), &info));
  return call.numbers(std::span(reinterpret_cast<const uint8_t*>(info.piece), info.piece_size));
}

jsi::Value save_state(const Call& call) {
  return call.start([engine = call.engine(1), path = call.text(2)] {
    check(suri_engine_save_state(engine.get(), path.c_str(), nullptr, 0, nullptr));
    return nullptr;
  });
}

jsi::Value load_state(const Call& call) {
  return call.start([engine = call.engine(1), path = call.text(2)] {
    check(suri_engine_load_state(engine.get(), path.c_str(), nullptr));
    return nullptr;
  });
}

template <auto kSubmit>
Outcome submit(const std::shared_ptr<suri_engine>& engine, const std::string& request) {
  auto stream = std::make_shared<Stream>();
  stream->request = make<suri_stream>(kSubmit, engine.get(), request.c_str());
  return stream;
}

template <auto kSubmit>
jsi::Value submit_now(const Call& call) {
  return jsi::Object::createFromHostObject(call.runtime, submit<kSubmit>(call.engine(0), call.text(1)));
}

jsi::Value generate(const Call& call) {
  return call.start(
      [engine = call.engine(1), request = call.text(2)] { return submit<suri_generate>(engine, request); });
}

jsi::Value watch(const Call& call) {
  call.handle<Stream>(1)->watch(call.dispatcher, call.number(0));
  return jsi::Value::undefined();
}

jsi::Value next(const Call& call) {
  call.handle<Stream>(0)->is_announced = false;
  const auto piece = make<suri_result>(suri_stream_next, call.stream(0).get(), call.flag(1) ? -1 : 0);
  return piece ? call.json(make<suri_buffer>(suri_result_json, piece.get())) : jsi::Value::null();
}

std::shared_ptr<suri_result> whole_result(const Call& call) {
  return make<suri_result>(suri_stream_result, call.stream(0).get(), static_cast<size_t>(call.number(1)));
}

jsi::Value result(const Call& call) {
  return call.json(make<suri_buffer>(suri_result_json, whole_result(call).get()));
}

jsi::Value embedding(const Call& call) {
  const auto whole = whole_result(call);
  size_t count = 0;
  const float* values = suri_result_embedding(whole.get(), &count);
  return call.numbers(std::span(values, count));
}

jsi::Value cancel(const Call& call) {
  suri_stream_cancel(call.stream(0).get());
  return jsi::Value::undefined();
}

jsi::Value drop(const Call& call) {
  call.handle<Stream>(0)->drop();
  return jsi::Value::undefined();
}

}  // namespace
}  // namespace suri_react_native::methods

namespace facebook::react {

template <auto kMethod>
void SuriModule::add(const char* name, size_t argument_count) {
  const auto invoke = [](jsi::Runtime& runtime, TurboModule& module, const jsi::Value* values, size_t count) {
    try {
      return kMethod({runtime, static_cast<SuriModule&>(module).dispatcher_, {values, count}});
    } catch (const suri_react_native::Failure&) {
      throw jsi::JSError(runtime, suri_react_native::to_error(runtime, std::current_exception()));
    }
  };
  methodMap_[name] = {argument_count, invoke};
}

SuriModule::SuriModule(const std::shared_ptr<CallInvoker>& invoker)
    : TurboModule(kModuleName, invoker),
      dispatcher_(std::make_shared<suri_react_native::Dispatcher>(invoker)) {
  namespace methods = suri_react_native::methods;
  add<methods::load>("load", 2);
  add<methods::release>("release", 2);
  add<methods::model_info>("modelInfo", 1);
  add<methods::engine_info>("engineInfo", 1);
  add<methods::tokenize>("tokenize", 3);
  add<methods::detokenize>("detokenize", 3);
  add<methods::token_bytes>("tokenBytes", 2);
  add<methods::save_state>("saveState", 3);
  add<methods::load_state>("loadState", 3);
  add<methods::generate>("generate", 3);
  add<methods::submit_now<suri_generate>>("generateNow", 2);
  add<methods::submit_now<suri_embed>>("embedNow", 2);
  add<methods::watch>("watch", 2);
  add<methods::next>("next", 2);
  add<methods::result>("result", 2);
  add<methods::embedding>("embedding", 2);
  add<methods::cancel>("cancel", 1);
  add<methods::drop>("drop", 1);
}

SuriModule::~SuriModule() { dispatcher_->close(); }

}  // namespace facebook::react
