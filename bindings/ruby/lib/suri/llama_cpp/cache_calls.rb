# frozen_string_literal: true

module LLaMACpp
  # Context's calls on its cache. Each range of positions is [p0, p1), and a negative end is open.
  module CacheCalls
    def kv_cache_token_count = exclusively { @cache.token_count }

    def kv_cache_seq_pos_max(seq_id)
      exclusively do
        @cache.last_position(Arguments.integer(:seq_id, seq_id))
      end
    end

    def kv_cache_clear = edit { @cache.keep_only }

    def kv_cache_seq_keep(seq_id) = edit { @cache.keep_only(Arguments.count(:seq_id, seq_id)) }

    def kv_cache_seq_rm(seq_id, p0, p1)
      range = positions(p0, p1)
      edit { @cache.matching(Arguments.integer(:seq_id, seq_id)).each { _1.remove(range) } }
    end

    def kv_cache_seq_cp(source, target, p0, p1)
      edit do
        @cache.copy(Arguments.count(:source, source), Arguments.count(:target, target), positions(p0, p1))
      end
    end

    def kv_cache_seq_add(seq_id, p0, p1, delta)
      range = positions(p0, p1)
      Arguments.integer(:delta, delta)
      edit { @cache.matching(Arguments.count(:seq_id, seq_id)).each { _1.shift(range, delta) } }
    end

    def kv_cache_seq_div(seq_id, p0, p1, divisor)
      range = positions(p0, p1)
      Arguments.integer(:divisor, divisor, 1..Arguments::INT32.max)
      edit { @cache.matching(Arguments.count(:seq_id, seq_id)).each { _1.divide(range, divisor) } }
    end

    # The cache is paged and edits apply at once, so these have nothing left to do.
    def kv_cache_defrag = edit { nil }
    def kv_cache_update = edit { nil }
    alias kv_cache_kv_cache_defrag kv_cache_defrag
    alias kv_cache_kv_cache_update kv_cache_update

    def save_session_file(session_path:, session_tokens:)
      tokens = Arguments.tokens(:session_tokens, session_tokens)
      raise ArgumentError, "session_tokens is empty, so there is no state to save" if tokens.empty?

      edit { @cache.save(Arguments.path(:session_path, session_path), tokens) }
    end

    # The file has no logits, so its last token is read again.
    def load_session_file(session_path:)
      exclusively do
        sequence = @cache.load(Arguments.path(:session_path, session_path))
        cells = sequence.cells
        run(cells.last(1).map { |token, position| Batch::Entry.new(token, position, [0], true) })
        cells.map(&:first)
      end
    end

    private

    def edit(&)
      exclusively(&)
      nil
    end

    def positions(p0, p1)
      [Arguments.integer(:p0, p0), 0].max...(Arguments.integer(:p1, p1).negative? ? nil : p1)
    end
  end
end
