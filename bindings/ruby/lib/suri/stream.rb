# frozen_string_literal: true

module Suri
  # The pieces of a reply that is under way. They can be read once, and leaving the loop cancels the request.
  class Stream < Enumerator
    def initialize
      super { |pieces| read { pieces << _1 } }
      @native = Native::Stream.new
    end

    # For Model.
    def start(engine, request)
      @native.generate(engine, request)
      Native.report_warnings
      self
    end

    # Waits for the end, and gives all of the reply, with the pieces that were read before.
    def reply = read { nil }

    # Any thread may call this. The pieces end soon, and the reply's `finish` is :cancelled.
    def cancel
      @cancelled = true
      @native.cancel
    rescue ClosedError
      nil
    end

    # Cancels the request without waiting for its reply.
    def close
      cancel
      @native.release
    end

    def inspect = "#<#{self.class}>"

    private

    def read
      return @reply if @reply

      # The block may have asked for the reply, which reads the rest.
      while !@reply && (fields = fetch(:next_piece))
        yield Piece.new(*fields) unless fields.all?(&:empty?)
      end
      @reply || (@reply = whole_reply)
    ensure
      close
    end

    # Gives nil if another thread has read the stream to its end meanwhile.
    def fetch(part)
      @native.public_send(part)
    rescue ClosedError
      raise unless @native.empty?
      raise Error, "the stream was left before its end", cause: nil unless @reply
    end

    def whole_reply
      json = fetch(:result) or return @reply
      reply = Reply.new(Native.parse(json))
      return reply if reply.finish != :cancelled || @cancelled

      raise ClosedError, "the model was closed during the request"
    end
  end
end
