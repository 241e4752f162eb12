# frozen_string_literal: true

module LLaMACpp
  # One call of LLaMACpp.generate, on sequence 0 of a context.
  class Generation
    # `n_threads` is in llama_cpp's signatures. It cannot change the text, and the context has its own.
    SETTINGS = { n_predict: 128, n_threads: 0, n_keep: 10, n_batch: 512, repeat_last_n: 64,
                 repeat_penalty: 1.1, frequency: 0.0, presence: 0.0, top_k: 40, top_p: 0.95, tfs_z: 1.0,
                 typical_p: 1.0, temperature: 0.8 }.freeze

    def initialize(context, settings)
      @context = Arguments.instance(:context, context, Context)
      @model = context.model
      @settings = SETTINGS.merge(settings.to_h { |name, value| [name, setting(name, value)] })
      Arguments.integer(:n_batch, @settings[:n_batch], 1..Arguments::INT32.max)
      @window = [] # the tokens in the cache
    end

    def run(prompt)
      @history = prompt_tokens(prompt)
      before = text
      @context.exclusively { extend_history }
      # The reply may finish a character that the prompt begins.
      after = text
      after.delete_prefix(after.start_with?(before) ? before : before.sub(/\uFFFD+\z/, "")).strip
    end

    private

    def text = Native.utf8(@model.native.detokenize(@history.pack("l*"), false))

    def setting(name, value)
      default = SETTINGS.fetch(name) { raise ArgumentError, "unknown keyword: #{name.inspect}" }
      default.is_a?(Float) ? Arguments.float(name, value) : Arguments.integer(name, value)
    end

    def prompt_tokens(prompt)
      tokens = @model.tokenize(text: " #{Arguments.bytes(:prompt, prompt)}", add_bos: true)
      most = @context.n_ctx - 4
      return tokens if tokens.size <= most

      raise ArgumentError, "prompt has #{tokens.size} tokens, but at most #{most} fit"
    end

    # A negative n_predict sets no limit.
    def extend_history
      unread = @history.dup
      (0...(@settings[:n_predict] unless @settings[:n_predict].negative?)).each do
        read(unread)
        token = pick
        break if @model.ends_generation?(token)

        @history << token
        unread = [token]
      end
    end

    def read(tokens)
      tokens = make_room + tokens if @window.size + tokens.size > @context.n_ctx
      tokens.each_slice(@settings[:n_batch]) do |part|
        @context.decode(Batch.get_one(tokens: part, n_tokens: part.size, pos_zero: @window.size, seq_id: 0))
        @window.concat(part)
      end
    end

    # Keeps the first n_keep tokens, and gives the later half of the others to be read again.
    def make_room
      others = @window.slice!(@settings[:n_keep].clamp(1, @context.n_ctx - 4)..)
      others.last(others.size / 2)
    end

    def pick
      candidates = @context.last_candidates
      penalize(candidates)
      @context.sample_top_k(candidates, k: @settings[:top_k])
      @context.sample_tail_free(candidates, z: @settings[:tfs_z])
      @context.sample_typical(candidates, prob: @settings[:typical_p])
      @context.sample_top_p(candidates, prob: @settings[:top_p])
      @context.sample_temp(candidates, temp: @settings[:temperature])
      @context.sample_token(candidates)
    end

    def penalize(candidates)
      recent = @settings[:repeat_last_n].negative? ? @history : @history.last(@settings[:repeat_last_n])
      kept = contenders(recent)
      @context.sample_top_k(candidates, k: kept) if kept
      @context.sample_repetition_penalties(candidates, recent, penalty_repeat: @settings[:repeat_penalty],
                                                               penalty_freq: @settings[:frequency],
                                                               penalty_present: @settings[:presence])
    end

    # Penalties that only lower the recent tokens cannot lift any but these into the top k. Cutting the
    # others first spares sorting the whole vocabulary.
    def contenders(recent)
      top_k, repeat, frequency, presence = @settings.values_at(:top_k, :repeat_penalty, :frequency, :presence)
      only_lower = repeat >= 1 && frequency >= 0 && presence >= 0
      top_k + recent.size if only_lower && top_k.between?(1, @model.n_vocab)
    end
  end
end
