# frozen_string_literal: true

module LLaMACpp
  # Context's samplers. Those that return nothing change the candidates that they are given.
  module Samplers
    RANDOM_SEEDS = [-1, 0xffff_ffff].freeze
    MIROSTAT_TOKENS = 100 # only version 1 reads this
    private_constant :RANDOM_SEEDS, :MIROSTAT_TOKENS

    def set_rng_seed(seed)
      Arguments.integer(:seed, seed, ContextParams::SEEDS)
      @seed = RANDOM_SEEDS.include?(seed) ? Random.new_seed % (2**64) : seed
      @draws = 0
      nil
    end

    def sample_softmax(candidates) = narrow(candidates, :softmax)
    def sample_top_p(candidates, prob:, min_keep: 1) = cut(candidates, :top_p, min_keep, prob:)
    def sample_min_p(candidates, prob:, min_keep: 1) = cut(candidates, :min_p, min_keep, prob:)
    def sample_typical(candidates, prob:, min_keep: 1) = cut(candidates, :typical, min_keep, prob:)
    def sample_tail_free(candidates, z:, min_keep: 1) = cut(candidates, :tail_free, min_keep, z:)
    def sample_temp(candidates, temp:) = narrow(candidates, :temperature, floats(temp:))

    def sample_top_k(candidates, k:, min_keep: 1)
      kept = [Arguments.integer(:k, k), Arguments.count(:min_keep, min_keep)].max
      k.positive? ? narrow(candidates, :top_k, [kept]) : sample_softmax(candidates)
    end

    def sample_entropy(candidates, min_temp:, max_temp:, exponent_val:)
      values = floats(min_temp:, max_temp:, exponent_val:)
      max_temp.negative? ? sample_softmax(candidates) : narrow(candidates, :entropy, values)
    end

    # Programs fill their window of recent tokens with -1, which matches no candidate.
    def sample_repetition_penalties(candidates, last_tokens, penalty_repeat:, penalty_freq:, penalty_present:)
      values = floats(penalty_repeat:, penalty_freq:, penalty_present:)
      recent = Arguments.instance(:last_tokens, last_tokens, Array)
      recent = recent.reject { Arguments.integer("a token of last_tokens", _1).negative? }
      recent.empty? ? sample_softmax(candidates) : narrow(candidates, :penalties, values, recent)
    end

    # Changes `logits` in place, and returns it.
    def sample_apply_guidance(logits:, logits_guidance:, scale:)
      Arguments.float(:scale, scale)
      guided = log_softmax(:logits, logits)
      guides = log_softmax(:logits_guidance, logits_guidance)
      raise ArgumentError, "logits and logits_guidance differ in size" unless guided.size == guides.size

      pairs = guided.zip(guides)
      logits.replace(pairs.map { |own, guide| (own - guide).finite? ? guide + (scale * (own - guide)) : own })
    end

    def sample_grammar(candidates, grammar:)
      sampling(candidates) { candidates.update(native_grammar(grammar).mask(candidates.packed), false) }
      nil
    end

    def grammar_accept_token(grammar:, token:)
      native_grammar(grammar).accept(Arguments.count(:token, token))
    end

    def sample_token(candidates)
      sample_softmax(candidates)
      draw(candidates).first
    end

    def sample_token_greedy(candidates)
      sampling(candidates, 1) do
        best = Native.sample(:top_k, candidates.packed, [1], "").unpack1("l")
        best or raise ArgumentError, "no candidate is left"
      end
    end

    def sample_token_mirostat(candidates, tau:, eta:, m:, mu:)
      mirostat(candidates, 1, Arguments.count(:m, m), floats(tau:, eta:, mu:))
    end

    def sample_token_mirostat_v2(candidates, tau:, eta:, mu:)
      mirostat(candidates, 2, MIROSTAT_TOKENS, floats(tau:, eta:, mu:))
    end

    private

    def floats(values) = values.map { |name, value| Arguments.float(name, value) }

    def native_grammar(grammar) = Arguments.instance(:grammar, grammar, Grammar).native_for(model)

    def sampling(candidates, picks = 0)
      Arguments.instance(:candidates, candidates, TokenDataArray)
      exclusively do
        since = Timings.now
        yield.tap { @timings.add_sampling(since, picks) }
      end
    end

    def narrow(candidates, sampler, values = [], recent = [])
      sampling(candidates) do
        candidates.update(Native.sample(sampler, candidates.packed, values, recent.pack("l*")), true)
      end
      nil
    end

    # A share outside 0 to 1 acts as the nearer of those, as it does in llama_cpp.
    def cut(candidates, sampler, min_keep, share)
      narrow(candidates, sampler, [floats(share).first.clamp(0, 1), Arguments.count(:min_keep, min_keep)])
    end

    def draw(candidates)
      sampling(candidates, 1) { candidates.at(Native.draw(candidates.packed, @seed, @draws += 1)) }
    end

    def mirostat(candidates, version, m, settings)
      tau, eta, mu = settings
      narrow(candidates, :mirostat, [version, mu, m])
      token, _, probability = draw(candidates)
      [token, mu - (eta * (-Math.log2(probability) - tau))]
    end

    def log_softmax(name, logits)
      values = Arguments.instance(name, logits, Array).map do |logit|
        logit == -Float::INFINITY ? logit : Arguments.float(name, logit)
      end
      best = values.max
      raise ArgumentError, "#{name} has no finite value" unless best&.finite?

      total = best + Math.log(values.sum { Math.exp(_1 - best) })
      values.map { _1 - total }
    end
  end
end
