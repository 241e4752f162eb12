#pragma once

#include <optional>
#include <string>

#include "download/model_request.h"
#include "download/repository_cache.h"
#include "download/selection.h"

// Finding a model without the network. Each function returns the path to open.
namespace suri::download {

std::string path_to_open(const RepositoryCache& cache, const std::string& commit, const Selection& selection);

// The model, if the cache proves that it is whole and is the one that the hub would give.
std::optional<std::string> find_complete_model(const RepositoryCache& cache, const ModelRequest& request);

// The best there is when the hub cannot be asked: a snapshot that may lack optional files or a better
// GGUF file, or that of an earlier commit.
std::optional<std::string> find_usable_model(const RepositoryCache& cache, const ModelRequest& request);

}  // namespace suri::download
