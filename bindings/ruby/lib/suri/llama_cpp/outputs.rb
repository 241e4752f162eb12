# frozen_string_literal: true

module LLaMACpp
  # The logits and the embeddings of one batch.
  class Outputs
    # Packed rows, or nil if the model has no logits.
    attr_reader :logit_rows

    def initialize(entries, params, facts)
      @entries = entries
      @params = params
      @generates = facts[:generates]
      @pooling = params.do_pooling ? pooling_of(facts) : "none"
    end

    # A pass gives either logits or hidden states. For both, the tokens that need logits are read twice.
    def compute(context, cache)
      @hidden = Decoder.new(context, cache, @entries, hidden_indices, hidden: true).run if embeds?
      return self unless @generates

      wanted = logit_indices
      rows = Decoder.new(context, cache, @entries, wanted, hidden: false).run(embeds? ? wanted.first : 0)
      @logit_rows = wanted.map { rows.fetch(_1) }
      self
    end

    def embeddings
      return embeddings_ith(@entries.flat_map(&:ids).min) unless @pooling == "none"

      embeddings_ith(@generates ? @entries.size - 1 : 0)
    end

    # With pooling the index is that of a sequence, and without it that of a token.
    def embeddings_ith(index)
      return hidden(Arguments.integer(:index, index, 0...@entries.size)) if @pooling == "none"

      indices = pooled_indices.fetch(index) do
        raise ArgumentError, "the batch had no sequence #{index.inspect}"
      end
      indices.map { hidden(_1) }.transpose.map { _1.sum / indices.size }
    end

    private

    def embeds? = @params.embedding || !@generates

    def hidden(index) = @hidden.fetch(index).unpack("f*")

    def pooling_of(facts)
      return facts[:pooling] if %w[mean cls last].include?(facts[:pooling])

      @generates ? "last" : "mean"
    end

    def logit_indices
      @params.logits_all ? @entries.each_index.to_a : [@entries.rindex(&:flagged) || (@entries.size - 1)]
    end

    def hidden_indices = @pooling == "none" ? @entries.each_index.to_a : pooled_indices.values.flatten

    # For each sequence, the entries whose mean is its embedding.
    def pooled_indices
      @pooled_indices ||= begin
        members = Hash.new { |hash, id| hash[id] = [] }
        @entries.each_with_index { |entry, index| entry.ids.each { members[_1] << index } }
        members.transform_values { { "cls" => _1.first(1), "last" => _1.last(1) }.fetch(@pooling, _1) }
      end
    end
  end
end
