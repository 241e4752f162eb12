# frozen_string_literal: true

module LLaMACpp
  # Turns the bytes of one token after another into valid UTF-8, by holding back the start of a character
  # until the token that ends it. A piece that is whole by itself always comes back as it is.
  module PieceJoiner
    CONTINUATION = (0x80..0xBF)
    UNFINISHED = /(?:[\xC2-\xDF]|[\xE0-\xEF][\x80-\xBF]?|[\xF0-\xF4][\x80-\xBF]{0,2})\z/n

    def self.join(bytes)
      text = String.new(bytes, encoding: "UTF-8")
      return text if text.valid_encoding?

      # Each thread holds its own, since each may be printing another text.
      held = Thread.current.thread_variable_get(:suri_held_bytes)
      bytes = held + bytes if held && CONTINUATION.cover?(bytes.getbyte(0))
      whole, rest = bytes.partition(UNFINISHED)
      Thread.current.thread_variable_set(:suri_held_bytes, rest)
      Native.utf8(whole)
    end
  end
end
