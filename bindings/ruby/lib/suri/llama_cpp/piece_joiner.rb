# frozen_string_literal: true

module LLaMACpp
  # Turns the bytes of one token after another into valid UTF-8, by holding back the start of a character
  # until the token that ends it. A piece that is whole by itself always comes back as it is.
  class PieceJoiner
    CONTINUATION = (0x80..0xBF)
    UNFINISHED = /(?:[\xC2-\xDF]|[\xE0-\xEF][\x80-\xBF]?|[\xF0-\xF4][\x80-\xBF]{0,2})\z/n

    # Each thread and fiber has its own, since each may be printing another text.
    def self.join(bytes)
      text = String.new(bytes, encoding: "UTF-8")
      text.valid_encoding? ? text : (Thread.current[:suri_piece_joiner] ||= new).add(bytes)
    end

    def initialize
      @held = "".b
      @repeats = @repeats_left = 0
    end

    # No text starts a character twice running. A program that does so asks several times for each token,
    # and gets the same answer each time.
    def add(bytes)
      if !CONTINUATION.cover?(bytes.getbyte(0))
        start(bytes)
      elsif bytes == @last && @repeats_left.positive?
        @repeats_left -= 1
      else
        @repeats_left = @repeats
        take(@held + bytes)
      end
      @last = bytes
      Native.utf8(@whole)
    end

    private

    def start(bytes)
      @repeats = bytes == @last ? @repeats + 1 : 0
      @repeats_left = 0
      take(bytes)
    end

    def take(bytes)
      @whole, @held = bytes.partition(UNFINISHED)
    end
  end
end
