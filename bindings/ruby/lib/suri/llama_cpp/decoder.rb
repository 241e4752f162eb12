# frozen_string_literal: true

module LLaMACpp
  # Runs the entries of a batch. The engine appends to each sequence by itself, so a token that belongs to
  # several is read once for those that hold the same text, and they are then forked.
  class Decoder
    # `wanted` has the indices of the entries that need a row, in order.
    def initialize(context, cache, entries, wanted, hidden:)
      @context = context
      @cache = cache
      @entries = entries
      @wanted = wanted.to_h { [_1, true] }
      @hidden = hidden
      @rows = {}
    end

    # The packed row of each wanted entry, by its index. The entries before `first` are passed over.
    def run(first = 0)
      indices = (first...@entries.size).to_a
      first_positions(indices).each { |id, position| @cache[id].remove(position..) }
      parts = indices.chunk { shared_ids(_1) }
      parts.each { |ids, part| ids.empty? ? run_apart(part) : run_shared(ids, part) }
      @rows
    end

    private

    def shared_ids(index) = @entries[index].ids.one? ? [] : @entries[index].ids

    def first_positions(indices)
      last = {}
      indices.map { @entries[_1] }.each_with_object({}) do |entry, first|
        entry.ids.each do |id|
          if entry.position <= last.fetch(id, -1)
            raise ArgumentError,
                  "positions must rise, but sequence #{id} has #{entry.position} after #{last[id]}"
          end

          last[id] = entry.position
          first[id] ||= entry.position
        end
      end
    end

    def run_apart(indices) = append(indices.group_by { @entries[_1].ids.first })

    def run_shared(ids, indices)
      groups = ids.group_by { @cache[_1].cells }.values
      # The first sequence goes last, so that its rows are the ones that stay.
      append(groups.reverse.to_h { [_1.first, indices] })
      groups.each { |leader, *others| others.each { @cache[_1] = @cache[leader].fork } }
    end

    def append(indices_by_id)
      spans = indices_by_id.values.map { output_span(_1) }
      inputs = indices_by_id.zip(spans).map do |(id, indices), span|
        cells = indices.map { [@entries[_1].token, @entries[_1].position] }
        @cache[id].input(cells, indices.index(span.first) || 0, span.size)
      end
      keep_rows(spans.flatten, @context.decode(inputs, @hidden))
    end

    # The engine gives the rows of one unbroken run of a sequence's tokens.
    def output_span(indices)
      first = indices.index { @wanted[_1] }
      last = indices.rindex { @wanted[_1] }
      first ? indices[first..last] : []
    end

    def keep_rows(indices, packed)
      width = packed.bytesize / [indices.size, 1].max
      indices.each_with_index { |index, row| @rows[index] = packed.byteslice(row * width, width) }
    end
  end
end
