# frozen_string_literal: true

module LLaMACpp
  # Turns ModelParams into the options that place a model.
  module Gpus
    class << self
      # Those that the engine uses by default: the cards, or without one the integrated GPUs.
      def names
        kinds = Suri.devices.reject { _1[:refusal] }.group_by { _1[:kind] }
        (kinds["discrete"] || kinds["integrated"] || []).map { _1[:name] }
      end

      # In llama_cpp 0.13, a count below 0 is none too.
      def options(params)
        return { devices: "none" } unless params.n_gpu_layers.positive?

        { gpu_layers: params.n_gpu_layers, **spread(params) }
      end

      private

      def spread(params)
        return { devices: main(params.main_gpu) } if params.split_mode == LLAMA_SPLIT_MODE_NONE

        shares = params.tensor_split.reverse.drop_while(&:zero?).reverse
        { tensor_split: Arguments.shares(:tensor_split, shares) }
      end

      # Without any GPU, the engine warns and uses the CPU.
      def main(index)
        all = names
        all[Arguments.integer(:main_gpu, index, 0...all.size)] unless all.empty?
      end
    end
  end
end
