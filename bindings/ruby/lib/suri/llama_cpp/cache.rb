# frozen_string_literal: true

module LLaMACpp
  # A context's sequences, by their ids.
  class Cache
    def initialize(context)
      @context = context
      @sequences = {}
    end

    def [](id) = @sequences[id] ||= Sequence.new(@context)

    def []=(id, sequence)
      @sequences[id]&.native&.release
      @sequences[id] = sequence
    end

    def token_count = @sequences.each_value.sum(&:size)

    def last_position(id) = @sequences[id]&.positions&.max || 0

    def keep_only(kept = nil)
      (@sequences.keys - [kept]).each { @sequences.delete(_1).native.release }
    end

    # A negative id stands for all.
    def matching(id) = id.negative? ? @sequences.values : @sequences.values_at(id).compact

    # The target keeps its tokens at other positions. If the source has those too, the two share their state.
    def copy(source_id, target_id, range)
      return if source_id == target_id || !@sequences.key?(source_id)

      source = self[source_id]
      copied = source.cells.select { |_, position| range.cover?(position) }
      return if copied.empty?

      taken = copied.to_h(&:reverse)
      own = self[target_id].cells.reject { |_, position| taken.key?(position) }
      return self[target_id].rewrite((own + copied).sort_by(&:last)) unless (own - source.cells).empty?

      share(source, target_id, taken.merge(own.to_h(&:reverse)))
    end

    # A state file holds a text, so sequence 0 is made to match the tokens, on a fork.
    def save(path, tokens)
      sequence = self[0].fork
      positions = sequence.positions.first(tokens.size)
      positions << ((positions.last || -1) + 1) while positions.size < tokens.size
      sequence.rewrite(tokens.zip(positions))
      sequence.native.save(path)
    ensure
      sequence&.native&.release
    end

    def load(path)
      native = read_making_room(path)
      keep_only
      self[0] = Sequence.new(@context, native)
    end

    private

    def share(source, target_id, tokens_by_position)
      fork = source.fork
      fork.remove_if { |position| !tokens_by_position.key?(position) }
      self[target_id] = fork
      fork = nil
    ensure
      fork&.native&.release
    end

    # The cache is given up only if the file needs its room, so a damaged one changes nothing.
    def read_making_room(path)
      Native::Sequence.new.load(@context, path)
    rescue Suri::LimitError
      raise if @sequences.empty?

      keep_only
      retry
    end
  end
end
