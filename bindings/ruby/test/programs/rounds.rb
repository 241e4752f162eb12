# frozen_string_literal: true

# Prints what the process holds before and after 200 rounds of loading, working, failing and releasing.
require "suri/llama_cpp"

def new_round
  Suri.load(ARGV[0], threads: 2, context: 256) do |model|
    model.chat("Hi", max_tokens: 2) { nil }
    model.complete("a", ignore_eos: true) { raise IOError }
  rescue IOError
    nil
  end
end

# The context is held to the end. One that the collector has found dead keeps its files until it is swept.
def old_round
  model = LLaMACpp::Model.new(model_path: ARGV[0], params: LLaMACpp::ModelParams.new)
  params = LLaMACpp::ContextParams.new
  params.n_threads = 2
  context = LLaMACpp::Context.new(model:, params:)
  LLaMACpp.generate(context, "Hi", n_predict: 2)
  context.model.free
end

# Descriptors and threads are counted before the collector can tidy up.
def holdings_after(rounds)
  rounds.times do
    new_round
    old_round
  end
  counts = { descriptors: Dir.children("/proc/self/fd").size, threads: Dir.children("/proc/self/task").size }
  GC.start
  counts.merge(kilobytes: File.read("/proc/self/status")[/VmRSS:\s*(\d+)/, 1].to_i)
end

puts JSON.generate([holdings_after(50), holdings_after(200)])
