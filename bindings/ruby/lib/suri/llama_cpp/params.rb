# frozen_string_literal: true

module LLaMACpp
  # Accessors that have a default and check what they are given.
  module Fields
    # The setters of llama_cpp cut a Float down to an Integer, and take any object as a truth value.
    def self.convert(kind, value)
      return value ? true : false if kind == :boolean

      kind != :float && value.is_a?(Float) && value.finite? ? value.to_i : value
    end

    private

    def field(name, kind, default, *limits)
      variable = :"@#{name}"
      define_method(name) { instance_variable_defined?(variable) ? instance_variable_get(variable) : default }
      define_method(:"#{name}=") do |value|
        checked = Arguments.public_send(kind, name, Fields.convert(kind, value), *limits)
        instance_variable_set(variable, checked)
      end
    end
  end

  # How a Model is opened.
  class ModelParams
    extend Fields

    field :n_gpu_layers, :integer, 0
    field :split_mode, :integer, LLAMA_SPLIT_MODE_LAYER
    field :main_gpu, :integer, 0
    field :vocab_only, :boolean, false
    field :use_mmap, :boolean, true
    field :use_mlock, :boolean, false

    def tensor_split = @tensor_split.to_a.dup

    def tensor_split=(shares)
      @tensor_split = Arguments.shares(:tensor_split, shares).unpack("f*")
    end
  end

  # How a Context is made.
  class ContextParams
    extend Fields

    SEEDS = (-1...(2**32))
    THREADS = Native.parse(Native.system_info).fetch(:threads)

    field :seed, :integer, -1, SEEDS
    field :n_ctx, :count, 512
    field :n_batch, :count, 512
    field :n_threads, :count, THREADS
    field :n_threads_batch, :count, THREADS
    field :rope_scaling_type, :integer, LLAMA_ROPE_SCALING_TYPE_UNSPECIFIED,
          -1..LLAMA_ROPE_SCALING_TYPE_MAX_VALUE
    field :rope_freq_base, :float, 0.0
    field :rope_freq_scale, :float, 0.0
    field :yarn_ext_factor, :float, -1.0
    field :yarn_attn_factor, :float, 1.0
    field :yarn_beta_fast, :float, 32.0
    field :yarn_beta_slow, :float, 1.0
    field :yarn_orig_ctx, :count, 0
    field :defrag_thold, :float, -1.0
    field :type_k, :count, 1
    field :type_v, :count, 1
    field :logits_all, :boolean, false
    field :embedding, :boolean, false
    field :offload_kqv, :boolean, true
    field :do_pooling, :boolean, true

    # The value if the program set one, else nil. A default must not override what the model asks for.
    def given(name) = instance_variable_get(:"@#{name}")
  end

  Params = ContextParams

  # How `model_quantize` works.
  class ModelQuantizeParams
    extend Fields

    field :n_thread, :integer, 0
    field :ftype, :count, LLAMA_FTYPE_MOSTLY_Q5_1
    field :allow_requantize, :boolean, false
    field :quantize_output_tensor, :boolean, true
    field :only_copy, :boolean, false
    field :pure, :boolean, false

    alias allow_quantization allow_requantize
    alias allow_quantization= allow_requantize=
  end

  # No call of llama_cpp 0.13 takes one of these, and it has no setters.
  class ModelKVOverride
    def key = ""
    def tag = LLAMA_KV_OVERRIDE_TYPE_INT
    def int_value = 0
    def float_value = 0.0
    def bool_value = false
  end
end
