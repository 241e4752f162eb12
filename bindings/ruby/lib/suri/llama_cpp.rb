# frozen_string_literal: true

require_relative "../suri"

# The API of the gem llama_cpp 0.13.
module LLaMACpp
  Arguments = Suri::Arguments
  Native = Suri::Native
  private_constant :Arguments, :Native
end

require_relative "llama_cpp/constants"
require_relative "llama_cpp/params"
require_relative "llama_cpp/piece_joiner"
require_relative "llama_cpp/model"
require_relative "llama_cpp/batch"
require_relative "llama_cpp/token_data"
require_relative "llama_cpp/grammar"
require_relative "llama_cpp/timings"
require_relative "llama_cpp/sequence"
require_relative "llama_cpp/cache"
require_relative "llama_cpp/decoder"
require_relative "llama_cpp/outputs"
require_relative "llama_cpp/gpus"
require_relative "llama_cpp/load_options"
require_relative "llama_cpp/cache_calls"
require_relative "llama_cpp/samplers"
require_relative "llama_cpp/context"
require_relative "llama_cpp/generation"
require_relative "llama_cpp/functions"
