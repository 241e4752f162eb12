#pragma once

#include "cli/model_source.h"
#include "protocol/projector.h"

namespace suri::cli {

// Which encoder reads pictures.
class ProjectorFlags {
 public:
  explicit ProjectorFlags(Flags& flags);
  ProjectorFlags(const ProjectorFlags&) = delete;
  ProjectorFlags& operator=(const ProjectorFlags&) = delete;

  // Call it once the model is open. It downloads the projector of a repository of GGUF files. Unless
  // `may_get_pictures`, only one that --mmproj names is used.
  ProjectorChoice read(const ModelSource& model, bool may_get_pictures = true) const;

 private:
  ProjectorChoice choice_;
};

}  // namespace suri::cli
