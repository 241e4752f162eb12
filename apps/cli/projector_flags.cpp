#include "cli/projector_flags.h"

namespace suri::cli {

ProjectorFlags::ProjectorFlags(Flags& flags) {
  flags.section("Pictures");
  flags.add("-mm,--mmproj", choice_.path, "PATH",
            "the encoder of pictures: an mmproj file or a Hugging Face folder");
  flags.add_switch("--mmproj-auto", choice_.uses_own,
                   "use the one in the model's folder or repository (default)");
  flags.add_switch("--no-mmproj,--no-mmproj-auto", choice_.uses_own, "do not", false);
  flags.add("--image-min-tokens", choice_.sizes.least_tokens, "N",
            "enlarge smaller pictures, if the encoder takes any size (default: the model's)");
  flags.add("--image-max-tokens", choice_.sizes.most_tokens, "N", "shrink larger ones, likewise");
}

ProjectorChoice ProjectorFlags::read(const ModelSource& model, bool may_get_pictures) const {
  ProjectorChoice choice = choice_;
  choice.uses_own &= may_get_pictures;
  for (int* count : {&choice.sizes.least_tokens, &choice.sizes.most_tokens}) {
    if (*count == -1) *count = 0;  // llama.cpp's default
  }
  if (choice.path.empty() && choice.uses_own && !model.repository.empty()) {
    choice.path = model.download_projector();
    choice.is_optional = true;
  }
  return choice;
}

}  // namespace suri::cli
