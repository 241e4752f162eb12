# frozen_string_literal: true

module Suri
  # What is new of a reply. It prints as its text.
  class Piece
    attr_reader :text, :reasoning, :tokens
    alias to_s text

    def initialize(text, reasoning, tokens)
      @text = text
      @reasoning = reasoning
      @tokens = tokens
    end
  end

  # A model's call of a function. `arguments` is JSON text, which is whole unless the reply was cut off.
  ToolCall = Struct.new(:id, :name, :arguments)

  # A document's place in the list that was ranked, and the logit of its being relevant.
  Ranking = Struct.new(:index, :score, :document)

  # A whole reply. It prints as its text.
  class Reply
    def initialize(fields)
      @fields = fields
    end

    def text = @fields.fetch(:text, "")
    alias to_s text

    def reasoning = @fields.fetch(:reasoning, "")
    def tokens = @fields.fetch(:tokens, [])
    def logprobs = @fields.fetch(:logprobs, [])
    def finish = @fields.fetch(:finish).to_sym
    def stop_string = @fields[:stop_string]
    def usage = @fields.fetch(:usage, {})
    def timings = @fields.fetch(:timings, {})

    def tool_calls
      @fields.fetch(:tool_calls, []).map { ToolCall.new(_1[:id], _1[:name], _1.fetch(:arguments, "")) }
    end

    # The assistant's turn, to add to the messages of the next chat.
    def to_message
      calls = tool_calls.map do |call|
        { id: call.id, type: "function", function: { name: call.name, arguments: call.arguments } }
      end
      { role: "assistant", content: text, reasoning_content: @fields[:reasoning],
        tool_calls: (calls unless calls.empty?) }.compact
    end
  end
end
