# frozen_string_literal: true

require_relative "helper"

class OldModelTest < Minitest::Test
  include OldCalls

  def test_facts
    model = old_model
    assert_equal [VOCABULARY, 32, 512], [model.n_vocab, model.n_embd, model.n_ctx_train]
    assert_equal [LLaMACpp::LLAMA_VOCAB_TYPE_BPE, 2, -1],
                 [model.vocab_type, model.token_eos, model.token_prefix]
    assert_equal %W[\n Ċ], [model.token_to_piece(model.token_nl), model.text(model.token_nl)]
    assert_equal [LLaMACpp::LLAMA_TOKEN_TYPE_CONTROL, 0.0, ""],
                 [model.type(1), model.score(1), model.token_to_piece(1)]
    assert_match(/llama/i, model.desc)
    assert_operator model.size, :>, model.n_params
    refute model.add_bos_token? || model.add_eos_token?
    bert = old_model("bert")
    assert_equal [-1, 1.0], [bert.rope_type, bert.rope_freq_scale_train]
  end

  def test_loading_and_freeing
    model = LLaMACpp::Model.new
    assert_empty model
    params = LLaMACpp::ModelParams.new
    params.vocab_only = true
    model.load(model_path: path_of("llama"), params:)
    assert_equal [model.token_bos, 1], model.tokenize(text: "<|im_start|>", add_bos: true, special: true)
    model.free
    assert_empty model
  end

  def test_pieces_are_valid_and_spell_characters_that_span_tokens
    model = old_model
    assert(Array.new(VOCABULARY) { model.token_to_piece(_1) }.all?(&:valid_encoding?))
    tokens = model.tokenize(text: "é ぁ🦉")
    assert_equal(["", "é", " ", "", "", "ぁ", "", "", "", "🦉"], tokens.map { model.token_to_piece(_1) })
    assert_equal "\uFFFD", model.token_to_piece(tokens.last)
    assert_equal "é ぁ🦉".b, tokens.map { model.token_to_bytes(_1) }.join
  end

  def test_printing_pieces_while_spelling_the_recent_ones_again
    model = old_model
    tokens = model.tokenize(text: "日本語 🦉")
    printed = tokens.each_index.map do |index|
      model.token_to_piece(tokens[index]).tap { tokens[0..index].last(5).each { model.token_to_piece(_1) } }
    end
    assert_equal "日本語 🦉", printed.join
  end

  def test_defaults_and_both_spellings
    params = LLaMACpp::ContextParams.new
    assert_equal [-1, 512, 512, 1, true],
                 [params.seed, params.n_ctx, params.n_batch, params.type_k, params.do_pooling]
    quantizing = LLaMACpp::ModelQuantizeParams.new
    quantizing.allow_quantization = true
    assert_equal [true, 9], [quantizing.allow_requantize, quantizing.ftype]
    batch = LLaMACpp::Batch.get_one(tokens: [5, 6], n_tokens: 2, pos_zero: 3, seq_id: 7)
    batch.set_logit(1, true)
    assert_equal [false, true, 4, 7],
                 [batch.get_logit(0), batch.get_logits(1), batch.get_pos(1), batch.get_seq_id(1, 0)]
  end

  def test_module_functions
    assert_match(/AVX2 = \d \|/, LLaMACpp.print_system_info)
    assert_operator LLaMACpp.time_us, :<=, LLaMACpp.time_us
    assert_equal [true, true], [LLaMACpp.supports_mmap?, LLaMACpp.supports_mlock?]
  end

  def test_quantizing
    params = LLaMACpp::ModelQuantizeParams.new
    params.ftype = LLaMACpp::LLAMA_FTYPE_MOSTLY_Q8_0
    params.n_thread = 1
    sizes = [false, true].map do |only_copy|
      params.only_copy = only_copy
      LLaMACpp.model_quantize(input_path: path_of("qwen2.gguf"), output_path: "#{folder}/#{only_copy}",
                              params:)
      File.size("#{folder}/#{only_copy}")
    end
    assert_operator sizes.first, :<, sizes.last
  end
end
