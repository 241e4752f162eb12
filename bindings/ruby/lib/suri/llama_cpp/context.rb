# frozen_string_literal: true

require "monitor"

module LLaMACpp
  # Loaded weights with a cache, for a decoding loop of your own. Calls from several threads take turns.
  class Context
    include CacheCalls
    include Samplers

    attr_reader :model, :n_ctx, :n_batch

    def initialize(model:, params:)
      @model = Arguments.instance(:model, model, Model)
      @params = Arguments.instance(:params, params, ContextParams).dup
      @monitor = Monitor.new
      @native = Native::Context.new
      @cache = Cache.new(@native)
      @loras = []
      model.adopt(self)
      set_rng_seed(params.seed)
      load_weights
    end

    # Tokens of a sequence at or after the batch's first position for it are replaced.
    def decode(batch)
      entries = Arguments.instance(:batch, batch, Batch).entries
      raise Suri::Error, "the batch is empty" if entries.empty?

      exclusively do
        since = Timings.now
        run(entries)
        @timings.add_decoding(since, entries.size)
      end
      nil
    end

    def logits = logit_rows.join.unpack("f*")

    def embeddings = embedded.embeddings
    def embeddings_ith(index) = embedded.embeddings_ith(Arguments.count(:index, index))

    def timings = @timings.dup.stop

    def print_timings
      $stderr.write(timings.to_s)
      nil
    end

    def reset_timings
      @timings = Timings.new(@timings.t_load_ms)
      nil
    end

    # Frees the weights and the cache now, rather than when the collector gets to them.
    def free
      in_turn do
        @freed = true
        @outputs = nil
        @cache.keep_only
        @native.release
      end
    end

    def inspect = "#<#{self.class} n_ctx=#{n_ctx}>"

    # For Model. One that is freed, or has no weights, needs none.
    def add_lora(path, scale)
      in_turn do
        next if @native.empty?

        @loras += [[Native::Adapter.new.load(@native, path, {}), scale]]
        @native.choose_adapters(@loras)
        Native.report_warnings
      end
    end

    # For `generate`, which would spend more time on a TokenData for each token than on the model.
    def last_candidates = TokenDataArray.new([]).update(Native.candidates(logit_rows.last), false)

    # For `generate` too, which keeps other threads out until it is done.
    def exclusively
      in_turn do
        raise Suri::ClosedError, "the context or its model was freed" if @freed || model.empty?

        yield
      end
    end

    private

    # The handler of a signal may not take a lock, but may wait for a thread that does.
    def in_turn(&work)
      locked = -> { @monitor.synchronize { work.call } }
      locked.call
    rescue ThreadError => e
      raise unless e.message.include?("trap context")

      result = nil
      Native.cancellable { result = locked.call }
      result
    end

    def load_weights
      since = Timings.now
      @facts = model.facts
      plan = load_plan
      model.loras.each { add_lora(*_1) }
      @n_ctx = @params.n_ctx.nonzero? || plan[:context]
      @n_batch = @params.n_batch.nonzero? || plan[:step_tokens]
      @timings = Timings.new(Timings.now - since)
    ensure
      @native.release if @timings.nil? || model.empty?
    end

    def load_plan
      return { context: model.n_ctx_train, step_tokens: 512 } if model.loaded_with.vocab_only

      LoadOptions.with(@params, model) { @native.load_weights(model.native, _1) }
    end

    # Tokens are checked first, so that a wrong one leaves the cache as it was.
    def run(entries)
      raise Suri::Error, "the model was loaded with vocab_only, so it has no weights" if @native.empty?

      entries.each { Arguments.integer(:token, _1.token, 0...@facts[:vocabulary]) }
      @outputs = nil
      @outputs = Outputs.new(entries, @params, @facts).compute(@native, @cache) unless entries.empty?
    end

    def outputs = exclusively { @outputs or raise Suri::Error, "no batch has been decoded" }

    def logit_rows = outputs.logit_rows || raise(Suri::UnsupportedError, "this model gives no logits")

    def embedded
      @params.embedding ? outputs : raise(Suri::Error, "embeddings need ContextParams#embedding = true")
    end
  end
end
