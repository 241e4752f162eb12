# frozen_string_literal: true

module LLaMACpp
  # Tokens for one call of Context#decode.
  class Batch
    extend Fields

    # One token as the decoder sees it. `ids` are those of its sequences.
    Entry = Struct.new(:token, :position, :ids, :flagged)

    field :all_pos_zero, :count, 0
    field :all_pos_one, :count, 0
    field :all_seq_id, :count, 0

    attr_reader :n_tokens

    def self.get_one(tokens:, n_tokens:, pos_zero:, seq_id:)
      tokens = Arguments.tokens(:tokens, tokens)
      batch = new(max_n_token: tokens.size, n_embd: 0, max_n_seq: 1)
      batch.n_tokens = n_tokens
      batch.all_pos_zero = Arguments.count(:pos_zero, pos_zero)
      batch.all_pos_one = 1
      batch.all_seq_id = Arguments.count(:seq_id, seq_id)
      tokens.each_with_index { |token, index| batch.set_token(index, token) }
      batch
    end

    def initialize(max_n_token:, n_embd:, max_n_seq:)
      @capacity = Arguments.count(:max_n_token, max_n_token)
      @max_n_seq = Arguments.count(:max_n_seq, max_n_seq)
      if Arguments.count(:n_embd, n_embd).positive?
        raise Suri::UnsupportedError, "n_embd must be 0: embeddings as input are not supported"
      end

      @n_tokens = 0
      @tokens, @positions, @id_counts, @ids, @flags = Array.new(5) { {} }
    end

    def n_tokens=(count)
      @n_tokens = Arguments.integer(:n_tokens, count, 0..@capacity)
    end

    def get_token(index) = @tokens.fetch(slot(index), 0)
    def get_pos(index) = @positions.fetch(slot(index)) { all_pos_zero + (index * all_pos_one) }
    def get_n_seq_id(index) = @id_counts.fetch(slot(index), 1)
    def get_seq_id(index, place) = @ids.fetch(id_slot(index, place), all_seq_id)
    def get_logits(index) = @flags.fetch(slot(index), false)

    def set_token(index, token) = @tokens[slot(index)] = Arguments.count(:token, token)
    def set_pos(index, pos) = @positions[slot(index)] = Arguments.count(:pos, pos)

    def set_n_seq_id(index, count)
      @id_counts[slot(index)] = Arguments.integer(:n_seq_id, count, 0..@max_n_seq)
    end

    def set_seq_id(index, place, id) = @ids[id_slot(index, place)] = Arguments.count(:seq_id, id)
    def set_logits(index, wanted) = @flags[slot(index)] = Fields.convert(:boolean, wanted)

    alias get_logit get_logits
    alias set_logit set_logits

    # For Context.
    def entries
      Array.new(n_tokens) do |index|
        ids = Array.new(get_n_seq_id(index)) { get_seq_id(index, _1) }.uniq
        raise ArgumentError, "token #{index} of the batch belongs to no sequence" if ids.empty?

        Entry.new(get_token(index), Arguments.count(:pos, get_pos(index)), ids, get_logits(index))
      end
    end

    private

    def slot(index) = Arguments.integer(:index, index, 0..(@capacity - 1))

    def id_slot(index, place)
      [slot(index), Arguments.integer("the second index", place, 0..(@max_n_seq - 1))]
    end
  end
end
