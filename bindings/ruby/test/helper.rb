# frozen_string_literal: true

require "minitest/autorun"
require "logger"
require "open3"
require "pathname"
require "stringio"
require "timeout"
require "tmpdir"
require "suri/llama_cpp"

# Tiny models with random weights, and what transformers computes with them.
module Fixtures
  MODELS = File.expand_path("../../../tests/fixtures/models", __dir__)
  IDS = File.read("#{MODELS}/ids.txt").split.map(&:to_i).freeze
  VOCABULARY = 259
  ENDLESS = { ignore_eos: true, context_shift: true }.freeze
  HANG_SECONDS = 60

  def path_of(name) = "#{MODELS}/#{name}"

  def load_model(name = "llama", **options)
    Suri.load(path_of(name), threads: 1, context: 512, **options).tap { |model| later { model.close } }
  end

  def later(&cleanup) = (@cleanups ||= []) << cleanup

  def teardown = @cleanups&.each(&:call)

  def folder
    @folder ||= begin
      parent = Dir.mktmpdir
      later { FileUtils.rm_rf(parent) }
      FileUtils.mkdir("#{parent}/ünï 語").first
    end
  end

  # A grammar that scripts what a random model says.
  def say(text) = "root ::= #{text.to_json}"

  def promptly(&) = Timeout.timeout(HANG_SECONDS, &)

  def reference_rows(name, width)
    bytes = File.binread(path_of(name))
    bytes.unpack("e*", offset: 10 + bytes.unpack1("v", offset: 8)).each_slice(width).to_a
  end

  def assert_close(expected, actual, delta = 1e-4)
    assert_equal expected.flatten.size, actual.flatten.size
    assert_operator expected.flatten.zip(actual.flatten).map { |a, b| (a - b).abs }.max, :<=, delta
  end

  def assert_refused(pattern, error = ArgumentError, &)
    assert_match pattern, assert_raises(error, &).message
  end

  # Gives what another Ruby process prints, once it has ended well.
  def run_ruby(*arguments)
    includes = %w[lib build/lib].map { "-I#{File.expand_path("../#{_1}", __dir__)}" }
    output, status = Open3.capture2e("timeout", "-sKILL", HANG_SECONDS.to_s, RbConfig.ruby, *includes,
                                     *arguments)
    assert_predicate status, :success?, output
    output.force_encoding("UTF-8")
  end
end

# Short forms of LLaMACpp's calls.
module OldCalls
  include Fixtures

  def old_model(name = "llama")
    LLaMACpp::Model.new(model_path: path_of(name), params: LLaMACpp::ModelParams.new).tap do |model|
      later { model.free }
    end
  end

  def old_context(name = "llama", **settings)
    params = LLaMACpp::ContextParams.new
    { n_threads: 1, type_k: 0, type_v: 0, **settings }.each do |key, value|
      params.public_send("#{key}=", value)
    end
    LLaMACpp::Context.new(model: old_model(name), params:)
  end

  def decode(context, tokens, at: 0, id: 0)
    context.decode(LLaMACpp::Batch.get_one(tokens:, n_tokens: tokens.size, pos_zero: at, seq_id: id))
    context
  end

  # Each entry is a token, its position, its sequences and whether it asks for logits.
  def batch_of(entries)
    batch = LLaMACpp::Batch.new(max_n_token: entries.size, n_embd: 0, max_n_seq: 16)
    entries.each_with_index do |(token, position, ids, flagged), index|
      batch.set_token(index, token)
      batch.set_pos(index, position)
      batch.set_n_seq_id(index, ids.size)
      ids.each_with_index { |id, place| batch.set_seq_id(index, place, id) }
      batch.set_logits(index, flagged == true)
    end
    batch.n_tokens = entries.size
    batch
  end

  def fresh_logits(tokens, name = "llama") = decode(old_context(name), tokens).logits

  def candidates_of(logits)
    LLaMACpp::TokenDataArray.new(logits.each_with_index.map do |logit, id|
                                   LLaMACpp::TokenData.new(id:, logit:, p: 0.0)
                                 end)
  end
end
