#pragma once

#include "cli/model_source.h"
#include "protocol/draft_fields.h"

namespace suri::cli {

class DraftFlags {
 public:
  explicit DraftFlags(Flags& flags);
  DraftFlags(const DraftFlags&) = delete;
  DraftFlags& operator=(const DraftFlags&) = delete;

  // A draft model is downloaded with the token of `main`, if need be.
  DraftChoice read(const ModelSource& main) const;

 private:
  std::vector<std::string> kinds_;
  std::string path_;
  std::string repository_;
  DraftLimits limits_;
  std::string key_type_ = "f16";
  std::string value_type_ = "f16";
};

}  // namespace suri::cli
