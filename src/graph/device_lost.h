#pragma once

#include <exception>

#include "base/error.h"

namespace suri {

// A GPU has stopped for good. Only loading the model again helps.
class DeviceLostError : public IoError {
  using IoError::IoError;
};

inline bool is_loss_of_device(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const DeviceLostError&) {
    return true;
  } catch (...) {
    return false;
  }
}

}  // namespace suri
