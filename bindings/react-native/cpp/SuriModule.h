#pragma once

#ifdef RN_STRICT_API
#include <React/NativeModuleCore.h>
#else
#include <ReactCommon/TurboModule.h>
#endif

#include <memory>

namespace suri_react_native {
class Dispatcher;
}

// Autolinking looks for the class in this namespace, under the name of this file.
namespace facebook::react {

// Implements src/NativeSuri.ts.
class SuriModule : public TurboModule {
 public:
  static constexpr const char* kModuleName = "Suri";

  explicit SuriModule(const std::shared_ptr<CallInvoker>& invoker);
  ~SuriModule() override;

 private:
  template <auto kMethod>
  void add(const char* name, size_t argument_count);

  std::shared_ptr<suri_react_native::Dispatcher> dispatcher_;
};

}  // namespace facebook::react
