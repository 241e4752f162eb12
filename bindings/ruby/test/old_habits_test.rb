# frozen_string_literal: true

require_relative "helper"

# What llama_cpp lets programs do, beyond what its documents promise.
class OldHabitsTest < Minitest::Test
  include OldCalls

  def test_setters_convert_untyped_values
    params = LLaMACpp::ContextParams.new
    params.embedding = 1
    params.do_pooling = nil
    params.n_threads = 2 * 0.75
    assert_equal [true, false, 1], [params.embedding, params.do_pooling, params.n_threads]
    batch = batch_of([[5, 0, [0]]])
    assert_equal([true, false], [1, nil].map { batch.set_logits(0, _1) })
  end

  def test_ids_that_the_model_lacks_have_empty_pieces
    model = old_model
    assert_equal(["", ""], [model.token_prefix, VOCABULARY].map { model.token_to_piece(_1) })
  end

  def test_asking_several_times_for_each_piece
    model = old_model
    text = "ぁぁ é日本🦉"
    [2, 3, 1].each do |times|
      pieces = model.tokenize(text:).map { |token| Array.new(times) { model.token_to_piece(token) } }
      assert_equal [text] * times, pieces.transpose.map(&:join)
    end
  end

  def test_fibers_spell_their_own_texts
    model = old_model
    spellers = %w[日本 한글].map { |text| model.tokenize(text:).lazy.map { model.token_to_piece(_1) } }
    assert_equal %w[日本 한글], Array.new(6) { spellers.map(&:next) }.transpose.map(&:join)
  end

  def test_a_text_that_is_cut_inside_a_character
    context = old_context(seed: 1)
    text = "owl 日本".byteslice(0, 8)
    assert_equal context.model.tokenize(text: "owl 日本").first(8), context.model.tokenize(text:)
    10.times do
      reply = LLaMACpp.generate(context, text, n_predict: 3)
      assert_predicate reply, :valid_encoding?
      refute_includes reply, "owl"
    end
  end

  def test_a_context_of_a_vocabulary_alone
    params = LLaMACpp::ModelParams.new
    params.vocab_only = true
    model = LLaMACpp::Model.new(model_path: path_of("llama"), params:)
    params.vocab_only = false
    context = LLaMACpp::Context.new(model:, params: LLaMACpp::ContextParams.new)
    assert_equal [512, 1], [context.n_ctx, context.sample_token_greedy(candidates_of([0.0, 1.0]))]
    assert_refused(/vocab_only/, RuntimeError) { decode(context, [5]) }
    model.free
    assert_nil model.params
  end

  def test_rope_settings_that_cannot_matter
    [["gpt2", { rope_freq_base: 10_000.0, rope_freq_scale: 1.0 }],
     ["llama", { yarn_beta_fast: 32.0, yarn_beta_slow: 1.0, yarn_orig_ctx: 100 }],
     ["llama", { rope_scaling_type: 0, rope_freq_scale: 0.5 }]].each do |name, settings|
      assert_equal fresh_logits(IDS, name), decode(old_context(name, **settings), IDS).logits
    end
    yarn = { rope_scaling_type: 2, rope_freq_scale: 0.25 }
    refute_equal(*[{}, { yarn_orig_ctx: 16 }].map { decode(old_context(**yarn, **_1), IDS).logits })
  end

  def test_huge_logits_force_and_ban
    context = old_context
    [Float::INFINITY, Float::MAX].each do |huge|
      assert_equal 1, context.sample_token(candidates_of([9.0, huge, 9.0]))
      data = Array.new(2) { LLaMACpp::TokenData.new(id: _1, logit: 0.0, p: 0.0) }
      data.first.logit = -huge
      assert_equal 1, context.sample_token(LLaMACpp::TokenDataArray.new(data))
    end
  end

  def test_values_that_turn_a_sampler_off
    context = old_context
    candidates = candidates_of([1.0, 2.0, 1.9])
    off = { penalty_freq: 0.0, penalty_present: 0.0 }
    context.sample_min_p(candidates, prob: -1.0)
    context.sample_entropy(candidates, min_temp: 0.0, max_temp: -1.0, exponent_val: 1.0)
    context.sample_repetition_penalties(candidates, [], penalty_repeat: 0.0, **off)
    context.sample_repetition_penalties(candidates, [-1, -1, 1], penalty_repeat: 2.0, **off)
    assert_equal [3, 2], [candidates.size, context.sample_token_greedy(candidates)]
  end

  def test_saving_and_freeing_in_the_handler_of_a_signal
    context = decode(old_context, [5, 6])
    path = "#{folder}/session"
    counts = []
    before = trap("USR1") do
      context.save_session_file(session_path: path, session_tokens: [5, 6])
      counts << context.kv_cache_token_count
      context.model.free
    end
    Process.kill("USR1", Process.pid)
    promptly { sleep 0.01 until context.model.empty? }
    assert_equal [[2], [5, 6]], [counts, old_context.load_session_file(session_path: path)]
  ensure
    trap("USR1", before)
  end
end
