#pragma once

#include <string>
#include <vector>

#include "engine/context.h"

namespace suri::cli {

// In tokens.
struct BenchTest {
  int prompt = 0;
  int generate = 0;
  int depth = 0;
  int streams = 1;
};

struct BenchResult {
  std::vector<double> seconds;
  CacheUsage usage;  // at the end of a run
  std::optional<DeviceLimits> limits;
  double least_seconds = 0;  // that the limits allow for a run; 0 if that is unknown
  Profile profile;           // of all the runs
};

// Prints results with llama-bench's columns and JSON keys. Rows of the table appear as they are measured.
class BenchReport {
 public:
  explicit BenchReport(bool json) : json_(json) {}

  void add(const Context& context, const BenchTest& test, const BenchResult& result);
  void finish() const;

 private:
  bool json_;
  int rows_ = 0;
  std::string objects_;
  std::string profiles_;
};

}  // namespace suri::cli
