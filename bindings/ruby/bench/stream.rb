# frozen_string_literal: true

# Prints the tokens per second of a streamed completion, from its first piece to its last.
require "suri"

abort "usage: stream.rb MODEL THREADS TOKENS" unless ARGV.size == 3

Suri.load(ARGV[0], threads: Integer(ARGV[1])) do |model|
  first = last = nil
  count = 0
  model.complete("Once upon a time", max_tokens: Integer(ARGV[2]), temperature: 0,
                                     ignore_eos: true) do |piece|
    last = Process.clock_gettime(Process::CLOCK_MONOTONIC)
    count += piece.tokens.size if first
    first ||= last
  end
  puts (count / (last - first)).round(2)
end
