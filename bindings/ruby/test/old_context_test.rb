# frozen_string_literal: true

require_relative "helper"

class OldContextTest < Minitest::Test
  include OldCalls

  def test_logits_follow_the_reference
    expected = reference_rows("llama/logits.npy", VOCABULARY)
    rows = decode(old_context(logits_all: true), IDS).logits.each_slice(VOCABULARY).to_a
    assert_equal IDS.size, rows.size
    assert_close expected.last, rows.last, 0.1
    assert_equal rows.last, fresh_logits(IDS)
  end

  def test_the_one_row_is_that_of_the_last_flagged_token
    context = old_context
    context.decode(batch_of([[5, 0, [0], true], [6, 1, [0], true], [7, 2, [0]]]))
    assert_equal fresh_logits([5, 6]), context.logits
  end

  def test_many_sequences_fill_an_exactly_sized_context
    context = old_context(n_ctx: 200)
    100.times { |id| decode(context, [5, 6], id:) }
    assert_equal fresh_logits([5, 6]), context.logits
  end

  def test_a_sequence_outgrows_the_trained_length
    context = old_context(n_ctx: 600)
    [0, 300].each { |at| decode(context, [5] * 300, at:) }
    assert_equal 600, context.kv_cache_token_count
  end

  def test_tokens_that_sequences_share
    context = old_context(logits_all: true)
    decode(context, [9], id: 2)
    decode(context, [4], id: 0).kv_cache_seq_cp(0, 1, -1, -1)
    context.decode(batch_of([[5, 1, [0, 1, 2]], [6, 2, [1]], [7, 2, [0]], [8, 2, [2]], [3, 3, [1]]]))
    expected = [[4, 5], [4, 5, 6], [4, 5, 7], [9, 5, 8], [4, 5, 6, 3]].flat_map { fresh_logits(_1) }
    assert_equal expected, context.logits
  end

  def test_short_sequences_fit_a_context_of_their_total_size
    context = old_context(n_ctx: 64)
    8.times { decode(context, IDS[_1, 8], id: _1) }
    assert_equal 64, context.kv_cache_token_count
  end

  def test_decoding_at_an_earlier_position_replaces_the_rest
    %w[llama gemma3 granitehybrid].each do |name|
      context = decode(old_context(name), IDS * 3)
      assert_equal fresh_logits(IDS.first(80) + [5], name), decode(context, [5], at: 80).logits
      assert_equal [81, 80], [context.kv_cache_token_count, context.kv_cache_seq_pos_max(0)]
    end
  end

  def test_removing_keeping_and_clearing
    context = decode(decode(old_context, IDS.first(10)), IDS.first(6), id: 1)
    context.kv_cache_seq_rm(-1, 5, -1)
    assert_equal 10, context.kv_cache_token_count
    context.kv_cache_seq_keep(1)
    assert_equal [5, 0, 4], [context.kv_cache_token_count, *[0, 1].map { context.kv_cache_seq_pos_max(_1) }]
    assert_equal fresh_logits(IDS.first(6)), decode(context, [IDS[5]], at: 5, id: 1).logits
    context.kv_cache_clear
    assert_equal 0, context.kv_cache_token_count
  end

  def test_a_shift_keeps_the_distances_between_tokens
    context = decode(old_context, IDS.first(10))
    context.kv_cache_seq_add(0, -1, -1, 7)
    %w[defrag update kv_cache_defrag kv_cache_update].each { context.send("kv_cache_#{_1}") }
    assert_close fresh_logits(IDS.first(11)), decode(context, [IDS[10]], at: 17).logits, 1e-3
  end

  def test_edits_name_tokens_by_position
    context = decode(old_context, IDS.first(20), at: 100)
    state = -> { [context.kv_cache_token_count, context.kv_cache_seq_pos_max(0)] }
    context.kv_cache_seq_rm(0, 104, 110)
    assert_equal [14, 119], state.call
    context.kv_cache_seq_add(0, 110, 120, -6)
    assert_equal [14, 113], state.call
    context.kv_cache_seq_add(0, 0, -1, -102)
    assert_equal [12, 11], state.call
    context.kv_cache_seq_div(0, 0, 12, 4)
    assert_equal [12, 2], state.call
  end

  def test_copies_add_to_what_the_target_has
    context = decode(old_context, IDS.first(10))
    context.kv_cache_seq_cp(0, 1, 0, 4)
    context.kv_cache_seq_cp(0, 1, 4, 8)
    assert_equal fresh_logits(IDS.first(8) + [5]), decode(context, [5], at: 8, id: 1).logits
    decode(context, [7, 8], id: 2).kv_cache_seq_cp(0, 2, 2, 4)
    assert_equal fresh_logits([7, 8, *IDS[2, 2], 5]), decode(context, [5], at: 4, id: 2).logits
  end

  def test_a_session_has_the_given_tokens_and_their_logits
    context = decode(old_context, IDS.first(10))
    [10, 11, 4].each do |count|
      context.save_session_file(session_path: "#{folder}/a session", session_tokens: IDS.first(count))
      other = decode(old_context, [5], id: 3)
      assert_equal IDS.first(count), other.load_session_file(session_path: "#{folder}/a session")
      assert_equal [count, fresh_logits(IDS.first(count))], [other.kv_cache_token_count, other.logits]
    end
    assert_equal 10, context.kv_cache_token_count
  end

  def test_a_decoder_gives_both_embeddings_and_logits
    %w[llama granitehybrid].each do |name|
      context = decode(decode(old_context(name, embedding: true), IDS.first(5)), IDS[5, 5], at: 5)
      model = load_model(name, key_type: :f32, value_type: :f32)
      assert_close model.embed(IDS.first(10), pooling: :last, embd_normalize: -1), context.embeddings
      assert_equal [fresh_logits(IDS.first(10), name), 10], [context.logits, context.kv_cache_token_count]
    end
  end

  def test_an_encoder_pools_each_sequence
    context = old_context("bert", embedding: true)
    texts = %w[owls trains].map { context.model.tokenize(text: _1, add_bos: true) }
    entries = texts.each_with_index.flat_map { |text, id| text.zip(0.., [[id]].cycle) }
    context.decode(batch_of(entries))
    expected = load_model("bert", key_type: :f32, value_type: :f32).embed(%w[owls trains], embd_normalize: -1)
    assert_close expected, [context.embeddings, context.embeddings_ith(1)]
    assert_close expected.last, decode(context, texts.last).embeddings
  end

  def test_without_pooling_each_token_has_an_embedding
    context = decode(old_context("bert", embedding: true, do_pooling: false), [5, 6, 7])
    expected = load_model("bert", key_type: :f32, value_type: :f32).embed([5, 6, 7], pooling: :none)
    assert_close expected, Array.new(3) { context.embeddings_ith(_1) }
  end

  def test_rope_settings_count_only_if_they_are_set
    plain = fresh_logits(IDS, "qwen2")
    assert_equal plain, decode(old_context("qwen2", rope_freq_base: 0.0, yarn_ext_factor: -1.0), IDS).logits
    [{ rope_freq_base: 77.0 }, { rope_freq_scale: 0.5 },
     { rope_freq_scale: 0.5, rope_scaling_type: 2 }].each do |set|
      refute_equal plain, decode(old_context("qwen2", **set), IDS).logits
    end
  end

  def test_generate_twice_equals_a_greedy_request
    context = old_context
    model = load_model(key_type: :f32, value_type: :f32)
    expected = model.complete([context.model.token_bos, " Owls"], max_tokens: 30, temperature: 0).text.strip
    2.times do
      assert_equal expected, LLaMACpp.generate(context, "Owls", n_predict: 30, top_k: 1, repeat_penalty: 1.0)
    end
  end

  def test_generate_penalizes_as_a_request_does
    context = old_context
    model = load_model(key_type: :f32, value_type: :f32)
    [1.8, 0.7].each do |repeat_penalty|
      text = LLaMACpp.generate(context, "Owls", n_predict: 30, top_k: 1, repeat_penalty:)
      assert_equal model.complete([0, " Owls"], max_tokens: 30, top_k: 1, repeat_penalty:).text.strip, text
    end
  end

  def test_generate_follows_the_seed_and_goes_past_the_context
    contexts = [1, 1, 2].map { old_context(n_ctx: 16, seed: _1) }
    texts = contexts.map { LLaMACpp.generate(_1, "Owls", n_predict: 40, n_keep: 2, n_batch: 3) }
    assert_equal texts[0], texts[1]
    refute_equal texts[0], texts[2]
    assert_operator contexts.map { _1.timings.n_sample }.max, :>, 16
  end

  def test_timings
    context = decode(decode(old_context, [5, 6, 7]), [8], at: 3)
    context.sample_token(candidates_of(context.logits))
    assert_equal([3, 1, 1], %i[n_p_eval n_eval n_sample].map { context.timings.send(_1) })
    assert_output("", %r{prompt eval time = +[\d.]+ ms / 3 tokens}) { context.print_timings }
    context.reset_timings
    assert_equal 0, context.timings.n_eval
  end
end
