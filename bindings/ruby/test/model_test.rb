# frozen_string_literal: true

require_relative "helper"

class ModelTest < Minitest::Test
  include Fixtures

  GRAMS = { type: "object", properties: { grams: { const: 50 } }, required: ["grams"],
            additionalProperties: false }.freeze
  WEIGH = { type: "function", function: { name: "weigh", parameters: GRAMS } }.freeze

  def model = @model ||= load_model

  def test_embedding_with_untyped_keys
    model = load_model("bert")
    assert_equal model.embed("ab", pooling: :none), model.embed("ab", **JSON.parse('{"pooling": "none"}'))
  end

  def test_a_block_closes_the_model_and_gives_its_value
    kept = nil
    assert_equal VOCABULARY, Suri.load(path_of("llama"), threads: 1) { (kept = _1).info[:vocabulary] }
    assert_predicate kept, :closed?
    assert_raises(ZeroDivisionError) { Suri.load(path_of("llama"), threads: 1) { (kept = _1) && (1 / 0) } }
    assert_predicate kept, :closed?
  end

  def test_options_reach_the_engine
    plan = load_model(context: 128, parallel: 3, step_tokens: 32).plan
    assert_equal [128, 3, 32, 1], plan.values_at(:context, :parallel, :step_tokens, :threads)
  end

  def test_greedy_completion_follows_the_reference
    expected = reference_rows("llama/logits.npy", VOCABULARY).last.each_with_index.max.last
    assert_equal [expected], model.complete(IDS, max_tokens: 1, temperature: 0).tokens
  end

  def test_pieces_are_valid_and_add_up_to_the_reply
    pieces = []
    reply = model.chat("Hi", max_tokens: 200, seed: 1, ignore_eos: true) { pieces << _1 }
    assert(pieces.all? { _1.text.valid_encoding? && _1.text.encoding == Encoding::UTF_8 })
    assert_equal [reply.text, reply.tokens], [pieces.join, pieces.flat_map(&:tokens)]
    assert_equal [:max_tokens, 200], [reply.finish, reply.usage[:completion_tokens]]
  end

  def test_a_text_is_a_message_by_the_user
    prompt = "<|im_start|>user\nHi<|im_end|>\n<|im_start|>assistant\n"
    expected = model.complete(prompt, max_tokens: 12, seed: 3).tokens
    assert_equal expected, model.chat("Hi", max_tokens: 12, seed: 3).tokens
    assert_equal expected, model.chat([{ "role" => :user, content: "Hi" }], max_tokens: 12, seed: 3).tokens
  end

  def test_a_stream_is_an_enumerator
    stream = model.chat_stream("Hi", grammar: say("naïve 語 🦉"))
    assert_kind_of Enumerator, stream
    assert_equal "naïve 語 🦉", stream.map(&:text).join
    assert_equal ["naïve 語 🦉", :end], [stream.reply.to_s, stream.reply.finish]
    assert_empty stream.to_a
  end

  def test_next_and_reply_can_be_mixed
    stream = model.complete_stream("a", grammar: say("abcdef"))
    first = stream.next
    assert_equal "abcdef", stream.reply.text
    assert_operator stream.reply.text, :start_with?, first.text
    assert_raises(StopIteration) { stream.next }
  end

  def test_stop_strings_and_logprobs
    reply = model.complete("a", grammar: say("one two"), stop: [" t"], n_probs: 2)
    assert_equal ["one", :stop_string, " t"], [reply.text, reply.finish, reply.stop_string]
    assert_equal 2, reply.logprobs.first[:top_logprobs].size
    assert_equal 1, reply.timings[:prompt_n]
  end

  def test_a_schema_holds
    reply = model.chat("Weigh it", json_schema: GRAMS, seed: 1)
    assert_equal({ "grams" => 50 }, JSON.parse(reply.text))
  end

  def test_a_tool_call_and_its_result
    messages = [{ role: "user", content: "Weigh it" }]
    reply = load_model(context: 2048).chat(messages, tools: [WEIGH], tool_choice: :required, seed: 1)
    call = reply.tool_calls.fetch(0)
    assert_equal ["weigh", { "grams" => 50 }, :tool_calls],
                 [call.name, JSON.parse(call.arguments), reply.finish]
    messages += [reply.to_message, { role: "tool", tool_call_id: call.id, content: "light" }]
    assert_equal "Done", model.chat(messages, grammar: say("Done")).text
  end

  def test_embeddings
    bert = load_model("bert")
    one = bert.embed("owls")
    assert_in_delta 1, one.sum { _1**2 }, 1e-5
    assert_equal [bert.embed("trains"), one], bert.embed(%w[trains owls])
    tokens = bert.tokenize("owls", add_special: true)
    assert_equal one, bert.embed(tokens)
    assert_equal [bert.info[:width]] * tokens.size, bert.embed("owls", pooling: :none).map(&:size)
    assert_equal 8, bert.embed("owls", dimensions: 8).size
    assert_empty bert.embed([])
  end

  def test_reranking_follows_the_reference
    query, documents, scores = JSON.load_file(path_of("bert-reranker/scores.json")).values
    rankings = load_model("bert-reranker").rerank(query, documents)
    assert_equal [[2, 0, 1], documents.values_at(2, 0, 1)], [rankings.map(&:index), rankings.map(&:document)]
    assert_close scores.sort.reverse, rankings.map(&:score), 0.02
  end

  def test_tokens
    assert_equal "naïve\0語", model.detokenize(model.tokenize("naïve\0語"))
    assert_equal [1], model.tokenize("<|im_start|>", parse_special: true)
    assert_equal ["", "<|im_start|>"], [model.detokenize([1]), model.detokenize([1], special: true)]
    assert_equal "\uFFFD", model.detokenize(model.tokenize("語").first(1))
  end

  def test_other_encodings_are_transcoded
    expected = model.complete("日本語", max_tokens: 4, seed: 1).tokens
    [*%w[Shift_JIS UTF-16LE].map { "日本語".encode(_1) }, "日本語".b].each do |text|
      assert_equal model.tokenize("日本語"), model.tokenize(text)
      assert_equal expected, model.complete(text, max_tokens: 4, seed: 1).tokens
    end
  end

  def test_a_state_file_spares_reading_the_prompt
    path = Pathname(folder) / "a state"
    expected = model.complete(IDS, max_tokens: 4, seed: 1).tokens
    saved = model.save_state(path)
    other = load_model
    assert_equal (IDS + expected).first(saved), other.load_state(path)
    reply = other.complete(IDS, max_tokens: 4, seed: 1)
    assert_equal [expected, IDS.size - 1], [reply.tokens, reply.usage[:cached_tokens]]
    other.clear_cache
    assert_equal 0, other.complete(IDS, max_tokens: 1).usage[:cached_tokens]
  end

  def test_warnings_go_to_the_logger
    log = StringIO.new
    Suri::Native.report_warnings
    Suri.logger = Logger.new(log)
    load_model(key_type: "q5_1")
    assert_match(/WARN.*q5_1/i, log.string)
  ensure
    Suri.logger = nil
  end

  def test_drafts_are_counted_and_change_nothing
    options = { max_tokens: 24, temperature: 0, ignore_eos: true }
    plain = load_model(speculation: :none).complete("Hello", **options)
    reply = load_model(draft_model: path_of("llama"), draft_max: 4).complete("Hello", **options)
    assert_equal plain.tokens, reply.tokens
    assert_nil plain.timings[:draft_n]
    assert_includes 1..reply.timings[:draft_n], reply.timings[:draft_n_accepted]
  end
end
