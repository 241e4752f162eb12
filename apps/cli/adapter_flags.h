#pragma once

#include "cli/flags.h"
#include "protocol/adapter_shelf.h"

namespace suri::cli {

// LoRA and control vectors.
class AdapterFlags {
 public:
  explicit AdapterFlags(Flags& flags);
  AdapterFlags(const AdapterFlags&) = delete;
  AdapterFlags& operator=(const AdapterFlags&) = delete;

  // In the order of the command line. Parsing has checked that they are there.
  std::vector<AdapterFile> files() const;

  AdapterMix load(const Context& context) const { return AdapterMix(load_adapters(context, files())); }

 private:
  void add_kind(Flags& flags, Adapter::Kind kind, const std::string& name, const std::string& help);
  void add_file(AdapterFile file, const std::string& flag);
  void add_scaled(Adapter::Kind kind, const std::string& list, const std::string& flag);

  std::vector<AdapterFile> files_;
  LayerRange layers_;
};

}  // namespace suri::cli
