#pragma once

// All that a file in architectures/ needs.
#include "formats/tensor_views.h"
#include "models/blocks/attention.h"
#include "models/blocks/experts.h"
#include "models/blocks/feed_forward.h"
#include "models/import/decoder.h"
#include "models/registry.h"
