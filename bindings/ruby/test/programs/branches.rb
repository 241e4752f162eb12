# frozen_string_literal: true

# A program for llama_cpp 0.13: it reads a prompt once, and carries it on greedily in three sequences.
require "suri/llama_cpp"

def add(batch, token, position, sequences)
  index = batch.n_tokens
  batch.set_token(index, token)
  batch.set_pos(index, position)
  batch.set_n_seq_id(index, sequences.size)
  sequences.each_with_index { |sequence, place| batch.set_seq_id(index, place, sequence) }
  batch.set_logits(index, true)
  batch.n_tokens = index + 1
end

model = LLaMACpp::Model.new(model_path: ARGV[0], params: LLaMACpp::ModelParams.new)
params = LLaMACpp::ContextParams.new
params.n_threads = 1
params.logits_all = true
context = LLaMACpp::Context.new(model:, params:)

prompt = model.tokenize(text: ARGV[1], add_bos: false)
batch = LLaMACpp::Batch.new(max_n_token: 64, n_embd: 0, max_n_seq: 3)
prompt.each_with_index { |token, position| add(batch, token, position, [0, 1, 2]) }
context.decode(batch)

texts = %w[a b c].map { |letter| model.tokenize(text: letter) }
8.times do |step|
  batch.n_tokens = 0
  texts.each_with_index { |text, sequence| add(batch, text.last, prompt.size + step, [sequence]) }
  context.decode(batch)
  context.logits.each_slice(model.n_vocab).zip(texts) do |row, text|
    data = row.each_with_index.map { |logit, id| LLaMACpp::TokenData.new(id:, logit:, p: 0.0) }
    text << context.sample_token_greedy(LLaMACpp::TokenDataArray.new(data))
  end
end
texts.each { |text| puts text.drop(1).join(" ") }
LLaMACpp.backend_free
