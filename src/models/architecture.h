#pragma once

// All that a file in architectures/ needs.
#include "base/error.h"
#include "formats/tensor_views.h"
#include "models/blocks/attention.h"
#include "models/blocks/experts.h"
#include "models/blocks/feed_forward.h"
#include "models/blocks/gemma.h"
#include "models/blocks/latent_attention.h"
#include "models/blocks/mixers.h"
#include "models/blocks/relative_attention.h"
#include "models/blocks/rwkv.h"
#include "models/import/common.h"
#include "models/import/decoder.h"
#include "models/import/gemma.h"
#include "models/import/mixers.h"
#include "models/import/rope_keys.h"
#include "models/registry.h"
