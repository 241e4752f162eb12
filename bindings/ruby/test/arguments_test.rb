# frozen_string_literal: true

require_relative "helper"

class ArgumentsTest < Minitest::Test
  include OldCalls

  def test_refuses_wrong_files
    assert_refused(/missing/, Suri::FileError) { Suri.load("#{folder}/missing.gguf") }
    File.write("#{folder}/damaged.gguf", "not a model" * 9)
    assert_refused(/damaged/, Suri::FormatError) { Suri.load("#{folder}/damaged.gguf") }
    assert_refused(/path.*null byte/) { Suri.load("a\0b") }
    assert_refused(/path/) { Suri.load(nil) }
    assert_predicate assert_raises(Suri::FileError) { Suri.load("#{folder}/\xFF") }.message, :valid_encoding?
  end

  def test_refuses_wrong_load_options
    assert_refused(/contxt/) { load_model(contxt: 1) }
    assert_refused(/threads/) { load_model(threads: "2") }
    assert_refused(/context/) { load_model(context: 2**40) }
    assert_refused(/rope_base/) { load_model(rope_base: Float::NAN) }
    assert_refused(/chat_template/) { load_model(chat_template: "a\0") }
    assert_refused(/q7/) { load_model(key_type: :q7) }
  end

  def test_refuses_wrong_requests
    model = load_model
    cycle = [].tap { _1.push(_1, _1) }
    { temperature: Float::NAN, top_p: "high", stop: cycle, tools: [Object.new], temprature: 1, n: 2,
      max_tokens: 10**30, messages: [] }.each do |name, value|
      assert_refused(/#{name}/) { model.chat("Hi", name => value) }
    end
    assert_refused(/messages/) { model.chat(nil) }
    assert_refused(/token/) { model.complete([VOCABULARY]) }
    assert_refused(/tokens/) { model.detokenize([2**32]) }
    assert_raises(Suri::LimitError) { model.complete("a" * 600) }
    assert_raises(Suri::FormatError) { model.complete("a", grammar: "root ::= (") }
  end

  def test_refuses_broken_texts
    model = load_model
    ["\xFF", "\xED\xA0\x80", "\xFF".b, "\x00\xD8".dup.force_encoding("UTF-16LE")].each do |text|
      assert_refused(/text.*UTF-8/) { model.tokenize(text) }
      assert_refused(/messages.*UTF-8/) { model.chat(text) }
    end
  end

  def test_refuses_audio_and_pictures_without_an_encoder
    model = load_model
    [{ type: "image_url", image_url: { url: "data:," } },
     { type: "input_audio", input_audio: { data: "", format: "wav" } }].each do |part|
      assert_refused(/not supported|picture|image/, Suri::UnsupportedError) do
        model.chat([{ role: "user", content: [part] }])
      end
    end
  end

  def test_refuses_wrong_types_in_the_old_api
    context = old_context
    assert_refused(/model_path/) { LLaMACpp::Model.new(model_path: 1, params: LLaMACpp::ModelParams.new) }
    assert_refused(/params/) { LLaMACpp::Context.new(model: context.model, params: nil) }
    assert_refused(/n_ctx/) { LLaMACpp::ContextParams.new.n_ctx = "1" }
    assert_refused(/type_k/) { old_context(type_k: 12) }
    assert_refused(/batch/) { context.decode([1]) }
    assert_refused(/token/) { context.model.token_to_piece("5") }
    assert_refused(/candidates/) { context.sample_token([]) }
    assert_refused(/temp/) { context.sample_temp(candidates_of([1.0]), temp: Float::NAN) }
    assert_refused(/logit/) { candidates_of([Float::NAN]) }
    assert_raises(ArgumentError) { context.sample_token(candidates_of([])) }
    assert_raises(ArgumentError) { context.sample_token_greedy(candidates_of([])) }
    assert_refused(/prompt/) { LLaMACpp.generate(context, "a" * 510) }
    assert_refused(/top_q/) { LLaMACpp.generate(context, "a", top_q: 1) }
  end

  def test_refuses_wrong_batches_and_keeps_the_cache
    context = decode(old_context, IDS.first(5))
    assert_refused(/token/) { decode(context, [VOCABULARY]) }
    assert_refused(/positions must rise/) { context.decode(batch_of([[5, 1, [0]], [6, 0, [0]]])) }
    assert_refused(/no sequence/) { context.decode(batch_of([[5, 1, []]])) }
    assert_refused(/index/) { batch_of([[5, 1, [0]]]).set_token(1, 5) }
    assert_equal 5, context.kv_cache_token_count
  end

  def test_refuses_with_runtime_errors_in_the_old_api
    context = old_context(n_ctx: 64)
    assert_raises(RuntimeError) { old_model("missing") }
    assert_refused(/no batch/, RuntimeError) { context.logits }
    assert_refused(/embedding/, RuntimeError) { decode(context, [5]).embeddings }
    assert_refused(/64/, RuntimeError) { decode(context, IDS.first(70)) }
    assert_refused(/n_max_tokens/, RuntimeError) { context.model.tokenize(text: "abc", n_max_tokens: 2) }
    assert_refused(/not supported/, RuntimeError) do
      LLaMACpp::Batch.new(max_n_token: 1, n_embd: 8, max_n_seq: 1)
    end
  end
end
