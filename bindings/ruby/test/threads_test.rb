# frozen_string_literal: true

require_relative "helper"

class ThreadsTest < Minitest::Test
  include OldCalls

  # With one slot, a request that was not cancelled would hold up the next for ever.
  def model = @model ||= load_model(parallel: 1)

  def assert_slot_is_free = assert_equal("ok", promptly { model.complete("a", grammar: say("ok")) }.text)

  def endless_thread(model)
    started = Queue.new
    thread = Thread.new { model.complete("a", **ENDLESS) { started << true } }
    thread.report_on_exception = false
    promptly { started.pop }
    thread
  end

  def test_one_thread_reads_while_another_cancels_and_takes_the_reply
    model = load_model
    10.times do
      stream = model.complete_stream("a", **ENDLESS)
      reader = Thread.new { stream.to_a }
      sleep 0.005
      stream.cancel
      assert_equal(:cancelled, promptly { stream.reply.finish })
      promptly { reader.join }
    end
  end

  def test_concurrent_calls_overlap_and_equal_their_solo_runs
    shared = load_model(context: 2048)
    run = ->(seed) { shared.chat("Hi #{seed}", seed:, max_tokens: 40, ignore_eos: true).tokens }
    solo = Array.new(6, &run)
    endless = endless_thread(shared)
    assert_equal(solo, promptly { Array.new(6) { Thread.new(_1, &run) }.map(&:value) })
    assert_predicate endless, :alive?
    endless.kill.join
  end

  def test_cancel_from_another_thread_gives_the_reply_so_far
    stream = model.complete_stream("a", **ENDLESS)
    tokens = promptly { stream.flat_map { |piece| Thread.new { stream.cancel }.join && piece.tokens } }
    assert_equal [:cancelled, tokens], [stream.reply.finish, stream.reply.tokens]
    assert_nil stream.cancel
  end

  def test_leaving_the_block_cancels
    assert_equal :left, model.complete("a", **ENDLESS) { break :left }
    assert_slot_is_free
    assert_raises(IOError) { model.complete("a", **ENDLESS) { raise IOError } }
    assert_slot_is_free
    stream = model.complete_stream("a", **ENDLESS)
    assert_equal 2, stream.first(2).size
    assert_slot_is_free
    assert_refused(/left before its end/, Suri::Error) { stream.reply }
  end

  def test_timeout_and_kill_cancel
    model
    assert_raises(Timeout::Error) { Timeout.timeout(0.05) { model.complete("a", **ENDLESS) } }
    assert_slot_is_free
    running = endless_thread(model)
    assert_raises(Timeout::Error) { Timeout.timeout(0.05) { model.complete("queued", max_tokens: 1) } }
    promptly { running.kill.join }
    assert_slot_is_free
  end

  def test_a_kill_at_any_moment_cancels
    model
    50.times do |round|
      thread = Thread.new { model.complete("a", **ENDLESS) }
      (round % 10).times { Thread.pass }
      promptly { thread.kill.join }
    end
    assert_slot_is_free
  end

  def test_close_during_calls
    threads = [endless_thread(model), Thread.new { loop { model.tokenize("abc") } }]
    threads.last.report_on_exception = false
    promptly { Array.new(2) { Thread.new { model.close } }.each(&:join) }
    threads.each { |thread| assert_raises(Suri::ClosedError) { promptly { thread.join } } }
  end

  def test_close_inside_the_block
    assert_raises(Suri::ClosedError) { promptly { model.complete("a", **ENDLESS) { model.close } } }
  end

  def test_use_after_close
    2.times { model.close }
    { chat: ["a"], embed: [[]], rerank: ["a", ["b"]], tokenize: ["a"], detokenize: [[5]], clear_cache: [],
      save_state: ["#{folder}/a"], load_state: ["#{folder}/a"] }.each do |name, arguments|
      assert_raises(Suri::ClosedError) { model.public_send(name, *arguments) }
    end
  end

  def test_a_stream_keeps_its_engine_from_the_collector
    stream = Suri.load(path_of("llama"), threads: 1).complete_stream("a", max_tokens: 300, ignore_eos: true)
    GC.start
    assert_equal 300, stream.reply.tokens.size
  end

  def test_free_during_and_before_a_call_of_the_old_api
    context = old_context
    thread = Thread.new { loop { decode(context, IDS) } }
    thread.report_on_exception = false
    promptly { Thread.pass until context.timings.n_p_eval.positive? }
    2.times { promptly { context.model.free } }
    assert_raises(Suri::ClosedError) { promptly { thread.join } }
    assert_raises(Suri::ClosedError) { context.logits }
    assert_raises(Suri::ClosedError) { context.model.n_vocab }
  end

  def test_other_threads_run_while_a_batch_is_decoded
    context = old_context
    thread = Thread.new { loop { decode(context, IDS) } }
    promptly { Thread.pass until thread.stop? && thread.backtrace_locations.first.base_label == "decode" }
    assert_predicate thread, :alive?
  ensure
    thread&.kill&.join
  end

  def test_generate_in_two_threads_takes_turns
    context = old_context
    run = ->(prompt) { LLaMACpp.generate(context, prompt, n_predict: 20, top_k: 1) }
    assert_equal(%w[one two].map(&run), %w[one two].map { Thread.new(_1, &run) }.map(&:value))
  end
end
