# frozen_string_literal: true

module LLaMACpp
  # Turns ContextParams and ModelParams into the C API's options for loading.
  module LoadOptions
    # The params do not tell how many sequences there will be. Room for them takes no memory until it is used.
    SEQUENCES = [256, 64, 16].freeze
    SPARE_TOKENS = 128 # that a context adds for each
    CACHE_TYPES = { 0 => "f32", 1 => "f16", 2 => "q4_0", 3 => "q4_1", 6 => "q5_0", 7 => "q5_1", 8 => "q8_0",
                    20 => "iq4_nl" }.freeze
    ROPE_SCALINGS = { LLAMA_ROPE_SCALING_TYPE_NONE => "none", LLAMA_ROPE_SCALING_TYPE_LINEAR => "linear",
                      LLAMA_ROPE_SCALING_TYPE_YARN => "yarn" }.freeze
    RAMP = %i[yarn_original_context yarn_beta_fast yarn_beta_slow].freeze

    class << self
      # Yields the options. The engine refuses settings that cannot affect the model, and llama_cpp passes
      # over them. Only the engine knows whether the model itself asks for YaRN.
      def with(params, model)
        options = of(params, model.loaded_with)
        options = options.reject { |name, _| name.start_with?("rope_", "yarn_") } if model.rope_type.negative?
        yield with_sequences(options, model)
      rescue ArgumentError => e
        raise unless e.message.include?("YaRN is not in use")

        Suri.logger&.warn("yarn_orig_ctx, yarn_beta_fast and yarn_beta_slow have no effect without YaRN")
        yield with_sequences(options.except(*RAMP), model)
      end

      private

      # Room on a GPU is taken at once, so further sequences must not push layers off it.
      def with_sequences(options, model)
        layers = options[:gpu_layers] ? plan_for(SEQUENCES.last, options, model)[:gpu_layers] : 0
        most = SEQUENCES.find do |count|
          plan = plan_for(count, options, model)
          options[:context].positive? && plan[:fits] && plan.dig(:bytes, :in_file).zero? &&
            plan[:gpu_layers] >= layers
        end
        options.merge(parallel: most || SEQUENCES.last)
      end

      def plan_for(count, options, model)
        padded = options.merge(parallel: count, context: options[:context] + (count * SPARE_TOKENS))
        Suri::Native.parse(model.native.plan(padded))
      end

      def of(params, model_params)
        { context: params.n_ctx, step_tokens: params.n_batch,
          threads: [params.given(:n_threads), params.given(:n_threads_batch)].compact.max,
          key_type: cache_type(:type_k, params.type_k), value_type: cache_type(:type_v, params.type_v),
          mmap: model_params.use_mmap, lock: model_params.use_mlock, **rope(params), **yarn(params),
          **Gpus.options(model_params) }
      end

      def cache_type(name, number)
        CACHE_TYPES.fetch(number) do
          raise ArgumentError, "#{name} must be one of #{CACHE_TYPES}, not #{number}"
        end
      end

      def rope(params)
        unscaled = params.rope_freq_scale.zero? || params.rope_scaling_type == LLAMA_ROPE_SCALING_TYPE_NONE
        { rope_scaling: ROPE_SCALINGS[params.rope_scaling_type], rope_base: params.rope_freq_base,
          rope_factor: (1 / params.rope_freq_scale unless unscaled) }
      end

      # llama_cpp has -1 for the model's own extrapolation and 0 for none; the C API has them the other way.
      def yarn(params)
        extrapolation = params.yarn_ext_factor
        { yarn_extrapolation: extrapolation.zero? ? -1 : [extrapolation, 0].max,
          yarn_original_context: params.yarn_orig_ctx, yarn_attention: params.given(:yarn_attn_factor),
          yarn_beta_fast: params.given(:yarn_beta_fast), yarn_beta_slow: params.given(:yarn_beta_slow) }
      end
    end
  end
end
