# frozen_string_literal: true

require_relative "helper"

class AdaptersTest < Minitest::Test
  include OldCalls

  PROMPT = IDS.first(10)

  def adapter(name) = path_of("../adapters/#{name}")

  def saved_logits(name) = reference_rows("../adapters/#{name}", VOCABULARY).first

  def exact_model = load_model(key_type: :f32, value_type: :f32)

  def best(model, **options)
    reply = model.complete(PROMPT, max_tokens: 1, temperature: 0, n_probs: 1, **options)
    reply.logprobs.dig(0, :top_logprobs, 0).values_at(:id, :logprob)
  end

  def assert_predicts(name, found)
    logits = saved_logits(name)
    assert_close [logits.index(logits.max), logits.max - Math.log(logits.sum { Math.exp(_1) })], found
  end

  def test_each_call_chooses_its_own
    model = exact_model
    first = model.load_lora(adapter("llama.gguf"))
    second = model.load_lora(Pathname(adapter("llama-second")))
    vector = model.load_control_vector(adapter("control.gguf"), layers: 1...2)
    assert_predicts "llama/logits.npy", best(model, adapters: [first])
    assert_predicts "llama-mix.npy", best(model, adapters: { first => 0.5, second => -2 })
    assert_predicts "control-llama.npy", best(model, adapters: { vector => 1.5 })
    refute_equal model.embed("a", pooling: :last), model.embed("a", pooling: :last, adapters: [first])
  end

  def test_defaults_outlive_their_objects_and_can_be_replaced
    model = exact_model
    plain = best(model)
    lora = model.load_lora(adapter("llama"))
    model.adapters = [lora]
    lora.close
    assert_predicts "llama/logits.npy", best(model)
    assert_equal plain, best(model, adapters: [])
    model.adapters = []
    assert_equal plain, best(model)
  end

  def test_a_reranker_takes_them
    model = load_model("bert-reranker")
    vector = model.load_control_vector(adapter("control.gguf"), layers: 1..)
    refute_equal model.rerank("a", ["b"]), model.rerank("a", ["b"], adapters: [vector])
  end

  def test_refuses_what_does_not_fit
    model = load_model
    lora = model.load_lora(adapter("llama"))
    assert_refused(/another model/) { load_model.chat("a", adapters: [lora]) }
    assert_refused(/each of adapters/) { model.adapters = ["a.gguf"] }
    assert_refused(/finite/) { model.adapters = { lora => Float::NAN } }
    assert_refused(/tensor 'blk.* another model/, Suri::FormatError) do
      model.load_lora(adapter("qwen2.gguf"))
    end
    assert_refused(/from 5 to 9/) { model.load_control_vector(adapter("control.gguf"), layers: 5..9) }
    assert_refused(/layers/) { model.load_control_vector(adapter("control.gguf"), layers: 0...1) }
    lora.close
    assert_refused(/closed/, Suri::ClosedError) { model.chat("a", adapters: [lora]) }
  end

  def test_the_old_api_applies_them_to_every_context
    context = old_context
    model = context.model
    model.apply_lora_from_file(lora_path: adapter("llama.gguf"), scale: 0.5)
    assert_refused(/another model/, Suri::FormatError) do
      model.apply_lora_from_file(lora_path: adapter("qwen2.gguf"))
    end
    model.apply_lora_from_file(lora_path: adapter("llama-second"), scale: -2, n_threads: 4)
    assert_close saved_logits("llama-mix.npy"), decode(context, PROMPT).logits

    params = LLaMACpp::ContextParams.new.tap { _1.type_k = _1.type_v = 0 }
    assert_equal context.logits, decode(LLaMACpp::Context.new(model:, params:), PROMPT).logits
  end
end
