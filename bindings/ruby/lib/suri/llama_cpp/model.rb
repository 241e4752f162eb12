# frozen_string_literal: true

module LLaMACpp
  # A model file and its tokenizer. Each Context loads the weights.
  class Model
    VOCAB_TYPES = { "llama" => LLAMA_VOCAB_TYPE_SPM, "t5" => LLAMA_VOCAB_TYPE_SPM,
                    "bert" => LLAMA_VOCAB_TYPE_WPM }.freeze
    ROPE_TYPES = { "pairs" => 0, "halves" => 2 }.freeze
    private_constant :VOCAB_TYPES, :ROPE_TYPES

    attr_reader :params

    # For the other classes of this module.
    attr_reader :native, :loaded_with, :loras

    def initialize(model_path: nil, params: nil)
      @native = Native::Model.new
      @contexts = ObjectSpace::WeakMap.new
      load(model_path:, params:) if model_path || params
    end

    def load(model_path:, params:)
      raise Suri::Error, "a model is loaded already; free it first" unless empty?

      @loaded_with = Arguments.instance(:params, params, ModelParams).dup
      native = Native::Model.new.open(Arguments.path(:model_path, model_path),
                                      { tokenizer_only: params.vocab_only })
      @facts = Native.parse(native.info)
      @native = native
      @loras = [].freeze
      @params = params
      nil
    end

    # Frees its contexts too, once the calls that they are in have ended.
    def free
      @native.release
      @params = nil
      contexts = @contexts.keys
      contexts.each(&:free)
      nil
    end

    # Applies it to the model's contexts, and to later ones. The weights stay as they are, so
    # `base_model_path` and `n_threads`, which served to merge it, have no effect.
    def apply_lora_from_file(lora_path:, scale: 1.0, base_model_path: nil, n_threads: 1)
      lora = [File.absolute_path(Arguments.path(:lora_path, lora_path)), Arguments.float(:scale, scale)]
      Arguments.path(:base_model_path, base_model_path) if base_model_path
      Arguments.integer(:n_threads, n_threads)
      raise Suri::ClosedError, "no model is loaded" if empty?
      raise Suri::FileError, "#{lora.first}: there is no such file or folder" unless File.exist?(lora.first)

      contexts = @contexts.keys
      contexts.each { _1.add_lora(*lora) }
      @loras = [*@loras, lora].freeze
      nil
    end

    def empty? = @native.empty?

    def desc = facts[:description].to_s.dup
    def size = facts[:bytes].to_i
    def n_params = facts[:parameters].to_i
    def n_vocab = facts[:vocabulary]
    def n_embd = facts[:width].to_i
    def n_ctx_train = facts[:trained_context].to_i
    def vocab_type = VOCAB_TYPES.fetch(facts.dig(:tokenizer, :kind), LLAMA_VOCAB_TYPE_BPE)
    def rope_type = ROPE_TYPES.fetch(facts.dig(:rope, :style), -1)
    def rope_freq_scale_train = 1.0 / (facts.dig(:rope, :factor) || 1)

    def token_bos = special_token(:bos)
    def token_eos = special_token(:eos)
    def token_nl = special_token(:newline)
    def token_prefix = special_token(:fill_prefix)
    def token_middle = special_token(:fill_middle)
    def token_suffix = special_token(:fill_suffix)
    def token_eot = special_token(:eot)
    def add_bos_token? = facts.dig(:tokenizer, :adds_bos) == true
    def add_eos_token? = facts.dig(:tokenizer, :adds_eos) == true

    def tokenize(text:, n_max_tokens: nil, add_bos: false, special: false)
      tokens = split(Arguments.bytes(:text, text), Arguments.boolean(:add_bos, add_bos),
                     Arguments.boolean(:special, special))
      if n_max_tokens && tokens.size > Arguments.count(:n_max_tokens, n_max_tokens)
        raise Suri::LimitError, "the text has #{tokens.size} tokens, but n_max_tokens is #{n_max_tokens}"
      end

      tokens
    end

    # A character that spans tokens comes with the last of them.
    def token_to_piece(token) = PieceJoiner.join(token_to_bytes(token))

    # The bytes as they are, in a binary String. An id that the model lacks, such as -1, has none.
    def token_to_bytes(token)
      return "".b unless Arguments.integer(:token, token).between?(0, n_vocab - 1)

      bytes, _, type = describe(token)
      type == LLAMA_TOKEN_TYPE_CONTROL ? "".b : bytes
    end

    def text(token) = Native.utf8(describe(token)[1])
    def type(token) = describe(token)[2]
    def score(token) = describe(token)[3]

    def inspect = "#<#{self.class} #{empty? ? "(empty)" : facts[:path]}>"

    # For the other classes of this module.
    def facts = empty? ? raise(Suri::ClosedError, "no model is loaded") : @facts
    def ends_generation?(token) = describe(token)[4]
    def adopt(context) = @contexts[context] = context

    private

    def special_token(name) = facts.dig(:tokens, name) || -1

    def describe(token) = @native.describe(Arguments.count(:token, token))

    # An encoder needs its whole frame, such as CLS and SEP. Any other model gets a BOS and nothing else.
    def split(text, add_bos, special)
      framed = add_bos && facts[:embeds] && !facts[:generates] && (add_bos_token? || add_eos_token?)
      framed ||= add_bos && vocab_type == LLAMA_VOCAB_TYPE_WPM
      tokens = @native.tokenize(text, framed, special).unpack("l*")
      add_bos && !framed && token_bos >= 0 ? tokens.unshift(token_bos) : tokens
    end
  end
end
