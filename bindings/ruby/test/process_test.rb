# frozen_string_literal: true

require_relative "helper"

class ProcessTest < Minitest::Test
  include Fixtures

  def run_with_model(code)
    run_ruby("-rsuri", "-e", "model = Suri.load(ARGV[0], threads: 1, context: 512, parallel: 2)",
             "-e", "endless = #{ENDLESS}", "-e", code, path_of("llama"))
  end

  def test_exit_with_work_in_flight
    assert_equal "bye\n", run_with_model(<<~RUBY)
      4.times { Thread.new { model.complete("a", **endless) } }
      Thread.new { loop { Suri.load(ARGV[0], threads: 1).close } }
      $unread = model.complete_stream("a", **endless)
      sleep 0.1
      puts "bye"
    RUBY
  end

  def test_ctrl_c_interrupts_and_a_trap_may_close
    assert_equal "Interrupt\nSuri::ClosedError\n", run_with_model(<<~RUBY)
      ["DEFAULT", proc { model.close }].each do |handler|
        trap("INT", handler)
        Thread.new { sleep 0.05 and Process.kill("INT", Process.pid) }
        model.complete("a", **endless)
      rescue Interrupt, Suri::Error => e
        puts e.class
      end
    RUBY
  end

  def test_a_child_cannot_use_the_model_but_can_load_its_own
    assert_equal "Suri::ClosedError\n2\ntrue\n3\n", run_with_model(<<~RUBY)
      Process.wait(fork do
        model.complete("a", max_tokens: 1)
      rescue Suri::Error => e
        puts e.class, Suri.load(ARGV[0], threads: 1).complete("a", max_tokens: 2, ignore_eos: true).tokens.size
      end)
      puts $?.success?, model.complete("a", max_tokens: 3, ignore_eos: true).tokens.size
    RUBY
  end

  def test_calls_survive_a_busy_and_moving_collector
    assert_equal "ok\n", run_with_model(<<~RUBY)
      GC.verify_compaction_references(double_heap: true, toward: :empty)
      GC.stress = 1
      text = model.complete(model.tokenize("a"), grammar: 'root ::= "ok"').text
      GC.stress = false
      puts text
    RUBY
  end

  def test_200_rounds_leak_nothing
    before, after = JSON.parse(run_ruby("#{__dir__}/programs/rounds.rb", path_of("llama")))
    assert_equal before["descriptors"], after["descriptors"]
    # Ruby keeps the thread of a finished Thread for a few seconds.
    assert_operator after["threads"], :<=, before["threads"] + 2
    assert_operator after["kilobytes"], :<, before["kilobytes"] + 4096
  end
end
