// host BUNDLE [ARGUMENT...]: runs a bundle on React Native's JSI runtime, with the module and the global that
// host.ts describes.
#include <jsc/JSCRuntime.h>
#include <malloc.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <iostream>
#include <optional>
#include <span>
#include <sstream>

#include "SuriModule.h"
#include "event_loop.h"

namespace {

namespace jsi = facebook::jsi;

struct Ending {
  bool reload = false;
  int code = 0;
};

double entries(const char* folder) {
  return static_cast<double>(std::distance(std::filesystem::directory_iterator(folder), {}));
}

jsi::Object usage(jsi::Runtime& runtime) {
  malloc_trim(0);
  double pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  jsi::Object counts(runtime);
  counts.setProperty(runtime, "threads", entries("/proc/self/task"));
  counts.setProperty(runtime, "descriptors", entries("/proc/self/fd"));
  counts.setProperty(runtime, "resident", pages * getpagesize());
  return counts;
}

jsi::Object make_host(jsi::Runtime& runtime, EventLoop& loop, std::optional<Ending>& ending) {
  jsi::Object host(runtime);
  const auto define = [&](const char* name, auto body) {
    const auto call = [body](jsi::Runtime&, const jsi::Value&, const jsi::Value* values, size_t) {
      if constexpr (std::is_void_v<decltype(body(values))>) {
        body(values);
        return jsi::Value();
      } else {
        return jsi::Value(body(values));
      }
    };
    const auto id = jsi::PropNameID::forAscii(runtime, name);
    host.setProperty(runtime, name, jsi::Function::createFromHostFunction(runtime, id, 0, call));
  };
  using Values = const jsi::Value*;
  define("write",
         [&](Values values) { std::cout << values[0].asString(runtime).utf8(runtime) << std::flush; });
  define("usage", [&](Values) { return usage(runtime); });
  define("now", [](Values) {
    return std::chrono::duration<double, std::milli>(EventLoop::Clock::now().time_since_epoch()).count();
  });
  define("wakeAfter", [&](Values values) {
    const std::chrono::milliseconds delay(static_cast<int>(values[0].asNumber()));
    loop.schedule(EventLoop::Clock::now() + delay, [timer = values[1].asNumber()](jsi::Runtime& later) {
      later.global().getPropertyAsFunction(later, "onTimer").call(later, timer);
    });
  });
  define("reload", [&](Values) { ending = Ending{.reload = true}; });
  define("finish", [&](Values values) { ending = Ending{.code = static_cast<int>(values[0].asNumber())}; });
  define("exit", [](Values values) { std::exit(static_cast<int>(values[0].asNumber())); });
  return host;
}

void install(jsi::Runtime& runtime, jsi::Object host, const std::shared_ptr<EventLoop>& loop,
             std::span<char*> arguments, int round) {
  jsi::Array texts(runtime, arguments.size());
  for (size_t i = 0; i < arguments.size(); ++i) {
    texts.setValueAtIndex(runtime, i, jsi::String::createFromUtf8(runtime, arguments[i]));
  }
  jsi::Object modules(runtime);
  using facebook::react::SuriModule;
  modules.setProperty(runtime, SuriModule::kModuleName,
                      jsi::Object::createFromHostObject(runtime, std::make_shared<SuriModule>(loop)));
  host.setProperty(runtime, "args", texts);
  host.setProperty(runtime, "modules", modules);
  host.setProperty(runtime, "round", round);
  runtime.global().setProperty(runtime, "host", host);
}

// Built without NDEBUG, the runtime aborts if a jsi value outlives it.
Ending run(const std::string& bundle, std::span<char*> arguments, int round) {
  const auto loop = std::make_shared<EventLoop>();
  std::optional<Ending> ending;
  const auto runtime = facebook::jsc::makeJSCRuntime();
  try {
    install(*runtime, make_host(*runtime, *loop, ending), loop, arguments, round);
    runtime->evaluateJavaScript(std::make_shared<jsi::StringBuffer>(bundle), "bundle.js");
    while (!ending) loop->take()(*runtime);
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    ending = Ending{.code = 1};
  }
  loop->close();
  return *ending;
}

}  // namespace

int main(int count, char** arguments) {
  if (count < 2) return 2;
  std::ostringstream bundle;
  bundle << std::ifstream(arguments[1]).rdbuf();
  for (int round = 0;; ++round) {
    const Ending ending = run(bundle.str(), {arguments + 2, arguments + count}, round);
    if (!ending.reload) return ending.code;
  }
}
