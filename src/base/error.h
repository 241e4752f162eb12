#pragma once

#include <fmt/format.h>

#include <exception>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace suri {

// Every failure of the library. A message is one line that names the file, the field and the cause.
class Error : public std::runtime_error {
 public:
  template <class... Args>
  explicit Error(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

// The caller passed a value that is out of range or makes no sense.
class ArgumentError : public Error {
  using Error::Error;
};

// A file or a template is damaged or contradicts itself.
class FormatError : public Error {
  using Error::Error;
};

// The input is valid, but asks for something that is not implemented.
class UnsupportedError : public Error {
  using Error::Error;
};

// The input is past a documented limit, or does not fit in memory or in the context.
class LimitError : public Error {
  using Error::Error;
};

// A template has used up its steps. Another try with other variables would take as long again.
class OutOfStepsError : public LimitError {
  using LimitError::LimitError;
};

// A GPU has no room for what was asked of it.
class DeviceMemoryError : public LimitError {
  using LimitError::LimitError;
};

// The operating system, a device or the network refused.
class IoError : public Error {
  using Error::Error;
};

// A GPU or a rank has stopped for good. Only loading the model again helps.
class DeviceLostError : public IoError {
  using IoError::IoError;
};

bool is_loss_of_device(const std::exception_ptr& error);

// Text from outside, fit for a message: in quotes, on one line, valid UTF-8, and cut if long.
std::string quote(std::string_view text);

// The system's description of `errno`.
std::string last_system_error();

}  // namespace suri
