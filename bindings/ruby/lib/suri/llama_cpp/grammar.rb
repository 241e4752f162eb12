# frozen_string_literal: true

module LLaMACpp
  # One element of a rule.
  class GrammarElement
    extend Fields

    field :type, :integer, LLAMA_GRETYPE_END, LLAMA_GRETYPE_END..LLAMA_GRETYPE_CHAR_ALT
    field :value, :count, 0

    def initialize(type: LLAMA_GRETYPE_END, value: 0)
      self.type = type
      self.value = value
    end
  end

  # Rules, and the place in them that the accepted tokens have reached.
  class Grammar
    CLASS_PARTS = [LLAMA_GRETYPE_CHAR_RNG_UPPER, LLAMA_GRETYPE_CHAR_ALT].freeze
    private_constant :CLASS_PARTS

    def initialize(rules:, start_rule_index:)
      @rule_count = Arguments.instance(:rules, rules, Array).size
      raise ArgumentError, "rules is empty" if rules.empty?

      lines = rules.each_with_index.map { |rule, index| "rule#{index} ::= #{alternatives(rule)}\n" }
      @gbnf = "root ::= #{reference(:start_rule_index, start_rule_index)}\n#{lines.join}"
    end

    # For Context. The rules are compiled at their first use, since that needs a vocabulary.
    def native_for(model)
      unless @native
        @native = Native::Grammar.new.compile(model.native, Arguments.json(grammar: @gbnf))
        @model = model.native
      end
      @model.equal?(model.native) ? @native : raise(ArgumentError, "grammar is in use with another model")
    end

    private

    def alternatives(rule)
      Arguments.instance("a rule", rule, Array).each { Arguments.instance("an element", _1, GrammarElement) }
      elements = rule.take_while { _1.type != LLAMA_GRETYPE_END }
      symbols = elements.slice_before { !part?(_1) }.map { symbol(_1) }
      # The empty text in front keeps an alternative without symbols valid.
      ['""', *symbols].join(" ")
    end

    def symbol(elements)
      first, *rest = elements
      case first.type
      when LLAMA_GRETYPE_CHAR then "[#{characters(elements)}]"
      when LLAMA_GRETYPE_CHAR_NOT then "[^#{characters(elements)}]"
      else
        if rest.any? || part?(first)
          raise ArgumentError,
                "CHAR_RNG_UPPER and CHAR_ALT must follow a character"
        end

        first.type == LLAMA_GRETYPE_ALT ? '| ""' : reference("a rule's reference", first.value)
      end
    end

    def part?(element) = CLASS_PARTS.include?(element.type)

    def characters(elements)
      ranges = elements.slice_before { _1.type != LLAMA_GRETYPE_CHAR_RNG_UPPER }.map do |ends|
        raise ArgumentError, "a range of characters has two upper ends" if ends.size > 2

        ends.map { format("\\U%08X", Arguments.integer("a character", _1.value, 0..0x10FFFF)) }.join("-")
      end
      ranges.join
    end

    def reference(name, index) = "rule#{Arguments.integer(name, index, 0...@rule_count)}"
  end
end
