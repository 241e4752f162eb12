# frozen_string_literal: true

require_relative "helper"

class OldSamplersTest < Minitest::Test
  include OldCalls
  include LLaMACpp

  SHARES = [0.1, 0.4, 0.2, 0.3].freeze

  def context = @context ||= old_context(seed: 1)

  def four = candidates_of(SHARES.map { Math.log(_1) })

  def after(sampler, *arguments, **options) = four.tap { context.send(sampler, _1, *arguments, **options) }

  def ids(candidates) = Array.new(candidates.size) { candidates.at(_1).first }

  def shares(candidates) = Array.new(candidates.size) { candidates.at(_1).last }

  def element(type, value = 0)
    GrammarElement.new(type: LLaMACpp.const_get("LLAMA_GRETYPE_#{type}"), value: value.ord)
  end

  def test_cuts
    assert_equal [false, true], [four.sorted, after(:sample_softmax).sorted]
    assert_equal [1, 3], ids(after(:sample_top_k, k: 2))
    assert_equal [1, 3, 2], ids(after(:sample_top_k, k: 1, min_keep: 3))
    assert_equal 4, after(:sample_top_k, k: 0).size
    assert_equal [1, 3], ids(after(:sample_top_p, prob: 0.65))
    assert_equal [1, 3, 2], ids(after(:sample_min_p, prob: 0.4))
    assert_equal [3, 2], ids(after(:sample_typical, prob: 0.45))
    tailed = candidates_of([0.5, 0.4, 0.04, 0.03, 0.02, 0.01].map { Math.log(_1) })
    context.sample_tail_free(tailed, z: 0.9)
    assert_includes 1..2, tailed.size
  end

  def test_temperatures
    squares = [16, 9, 4, 1].map { _1 / 30.0 }
    assert_close squares, shares(after(:sample_temp, temp: 0.5))
    assert_close squares, shares(after(:sample_entropy, min_temp: 0.5, max_temp: 0.5, exponent_val: 1.0))
    assert_equal 1, context.sample_token(after(:sample_temp, temp: 0.0))
  end

  def test_penalties
    penalized = after(:sample_repetition_penalties, [1, 1, 3], penalty_repeat: 1.0, penalty_freq: 1.0,
                                                               penalty_present: 0.0)
    assert_equal [2, 3, 0, 1], ids(penalized)
  end

  def test_draws_follow_the_seed_and_the_shares
    draws = Array.new(2) do
      context.set_rng_seed(7)
      Array.new(400) { context.sample_token(four) }
    end
    assert_equal(*draws)
    assert_close SHARES, Array.new(4) { draws.first.count(_1) / 400.0 }, 0.08
    assert_equal 1, context.sample_token_greedy(four)
  end

  def test_mirostat_moves_mu_by_the_surprise
    assert_equal [1, 2.0], context.sample_token_mirostat_v2(four, tau: 1.0, eta: 0.5, mu: 1.5)
    token, mu = context.sample_token_mirostat(four, tau: 1.0, eta: 0.5, m: 100, mu: 20.0)
    assert_in_delta 20 - (0.5 * (-Math.log2(SHARES[token]) - 1)), mu, 1e-5
  end

  def test_guidance_changes_the_logits
    logits = [0.8, 0.2].map { Math.log(_1) + 3 }
    context.sample_apply_guidance(logits:, logits_guidance: [1.0, 1.0], scale: 2.0)
    assert_close [0.64 / 0.5, 0.04 / 0.5].map { Math.log(_1) }, logits
  end

  def test_a_grammar_of_elements
    quoted = [element(:CHAR, '"'), element(:RULE_REF, 0), element(:RULE_REF, 0), element(:CHAR, "語"),
              element(:CHAR_NOT, 0), element(:CHAR_RNG_UPPER, "y"), element(:CHAR_ALT, "{"),
              element(:CHAR_RNG_UPPER, 0x10FFFF), element(:RULE_REF, 2), element(:END)]
    digit = [element(:CHAR, "0"), element(:CHAR_RNG_UPPER, "9"), element(:CHAR_ALT, "]"), element(:END)]
    optional = [element(:CHAR, "\\"), element(:ALT), element(:END)]
    grammar = Grammar.new(rules: [digit, quoted, optional], start_rule_index: 1)
    tokens = Array.new(12) do
      candidates = candidates_of([0.0] * VOCABULARY)
      context.sample_grammar(candidates, grammar:)
      token = context.sample_token(candidates)
      context.grammar_accept_token(grammar:, token:) unless context.model.ends_generation?(token)
      token
    end
    assert_match(/\A"[\d\]]{2}語z\\?\z/, tokens.map { context.model.token_to_piece(_1) }.join)
  end

  def test_refuses_wrong_grammars
    assert_refused(/start_rule_index/) { Grammar.new(rules: [[element(:END)]], start_rule_index: 1) }
    assert_refused(/reference/) { Grammar.new(rules: [[element(:RULE_REF, 1)]], start_rule_index: 0) }
    assert_refused(/must follow/) { Grammar.new(rules: [[element(:CHAR_ALT, "a")]], start_rule_index: 0) }
    assert_refused(/element/) { Grammar.new(rules: [["a"]], start_rule_index: 0) }
  end
end
