# frozen_string_literal: true

module LLaMACpp
  # One text in the cache. Programs name its tokens by position, and the engine by index.
  class Sequence
    attr_reader :native

    def initialize(context, native = Native::Sequence.new.create(context))
      @context = context
      @native = native
    end

    def tokens = @native.tokens.unpack("l*")
    def positions = @native.positions.unpack("l*")
    def size = @native.positions.bytesize / 4

    # Each token with its position.
    def cells = tokens.zip(positions)

    def fork = Sequence.new(@context, Native::Sequence.new.fork(@native))

    # An entry for Native::Context#decode.
    def input(cells, first_output = 0, outputs = 0)
      [@native, cells.transpose.flatten.pack("l*"), first_output, outputs]
    end

    # Where a window or a recurrent state cannot go back exactly, the tokens in between are read again.
    def truncate(length)
      kept = cells.first(length)
      @native.rewind(length)
      append(kept.drop(size))
    end

    # Makes it hold these cells, and reads only those that follow the start that it has already.
    def rewrite(wanted)
      common = cells.zip(wanted).take_while { |have, want| have == want }.size
      truncate(common)
      append(wanted.drop(common))
    end

    def remove_if(&)
      runs(&).reverse_each { |first, last| last == size ? truncate(first) : @native.remove(first, last) }
    end

    def remove(range)
      remove_if { range.cover?(_1) } if positions.max&.>=(range.begin)
    end

    # Tokens that would move to before the start are dropped.
    def shift(range, distance)
      remove_if { range.cover?(_1) && (_1 + distance).negative? }
      runs { range.cover?(_1) }.each { |first, last| @native.shift(first, last, distance) }
    end

    def divide(range, divisor)
      runs { range.cover?(_1) }.each { |first, last| @native.divide(first, last, divisor) }
    end

    private

    def append(cells)
      @context.decode([input(cells)], false) unless cells.empty?
    end

    # The first index and the end of each run of tokens whose position the block picks.
    def runs
      picked = positions.each_with_index.filter_map { |position, index| index if yield(position) }
      picked.slice_when { |a, b| b > a + 1 }.map { [_1.first, _1.last + 1] }
    end
  end
end
