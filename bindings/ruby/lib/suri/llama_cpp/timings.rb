# frozen_string_literal: true

module LLaMACpp
  # Times and counts of a context. `p_eval` is for batches, and `eval` for single tokens.
  class Timings
    attr_reader :t_start_ms, :t_end_ms, :t_load_ms, :t_sample_ms, :t_p_eval_ms, :t_eval_ms,
                :n_sample, :n_p_eval, :n_eval

    def self.now = Process.clock_gettime(Process::CLOCK_MONOTONIC, :float_millisecond)

    def initialize(t_load_ms = 0.0)
      @t_start_ms = @t_end_ms = Timings.now
      @t_load_ms = t_load_ms
      @t_sample_ms = @t_p_eval_ms = @t_eval_ms = 0.0
      @n_sample = @n_p_eval = @n_eval = 0
    end

    def to_s
      [["load", t_load_ms], ["sample", t_sample_ms, n_sample], ["prompt eval", t_p_eval_ms, n_p_eval],
       ["eval", t_eval_ms, n_eval], ["total", t_end_ms - t_start_ms]].map do |name, ms, count|
        format("%<name>11s time = %<ms>10.2f ms%<count>s\n", name:, ms:, count: count && " / #{count} tokens")
      end.join
    end

    # The rest is for Context.
    def stop
      @t_end_ms = Timings.now
      self
    end

    def add_sampling(since, count)
      @t_sample_ms += Timings.now - since
      @n_sample += count
    end

    def add_decoding(since, count)
      if count == 1
        @t_eval_ms += Timings.now - since
        @n_eval += 1
      else
        @t_p_eval_ms += Timings.now - since
        @n_p_eval += count
      end
    end
  end
end
