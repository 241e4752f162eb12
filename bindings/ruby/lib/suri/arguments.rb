# frozen_string_literal: true

module Suri
  # Checks of arguments. Each gives the value as the engine needs it, or raises an error that names it.
  module Arguments
    INT32 = (-(2**31)...(2**31))
    COUNT = (0...(2**31))
    FLOAT32_MAX = 3.4e38
    MAX_DEPTH = 200
    UNLABELLED = [Encoding::BINARY, Encoding::US_ASCII].freeze

    class << self
      def instance(name, value, type)
        value.is_a?(type) ? value : refuse(name, "must be of class #{type}, not #{value.class}")
      end

      def integer(name, value, range = INT32)
        return value if range.cover?(instance(name, value, Integer))

        refuse(name, "must be from #{range.min} to #{range.max}, not #{value}")
      end

      def count(name, value) = integer(name, value, COUNT)

      def float(name, value)
        return value.to_f if instance(name, value, Numeric).real? && value.abs <= FLOAT32_MAX

        refuse(name, "must be a finite number, not #{value}")
      end

      def boolean(name, value)
        [true, false].include?(value) ? value : refuse(name, "must be true or false, not #{value.class}")
      end

      def tokens(name, value) = instance(name, value, Array).map { count("a token of #{name}", _1) }

      # Bytes without an encoding of their own, as from a socket or under LANG=C, are read as UTF-8.
      def text(name, value)
        encoding = instance(name, value, String).encoding
        utf8 = UNLABELLED.include?(encoding) ? String.new(value, encoding: "UTF-8") : value.encode("UTF-8")
        utf8.valid_encoding? ? utf8 : refuse(name, "is not valid UTF-8")
      rescue EncodingError => e
        refuse(name, "cannot be turned into UTF-8: #{e.message}")
      end

      # As `text`, but bytes that make no character stay.
      def bytes(name, value)
        encoding = instance(name, value, String).encoding
        (encoding == Encoding::UTF_8 || UNLABELLED.include?(encoding) ? value : text(name, value)).b
      end

      def word(name, value)
        word = text(name, value.is_a?(Symbol) ? value.name : value)
        word.include?("\0") ? refuse(name, "contains a null byte") : word
      end

      # A path keeps its bytes, as it does for File.
      def path(name, value)
        File.path(value)
      rescue TypeError, ArgumentError, EncodingError => e
        refuse(name, "is not a path: #{e.message}")
      end

      def byte_count(name, value) = integer(name, value, 0...(2**63))
      def layers(name, value) = integer(name, value, -1...(2**31))
      def shares(name, value) = instance(name, value, Array).map { float(name, _1) }.pack("f*")

      def devices(name, value)
        instance(name, value, Array).empty? ? "none" : value.map { word(name, _1) }.join(",")
      end

      def overrides(name, value)
        instance(name, value, Hash).map { |pair| "#{pair.map { word(name, _1) }.join("=")}\0" }.join
      end

      def json(fields)
        checked = fields.to_h { |name, value| [word("a key", name), plain(name, value, 0)] }
        JSON.generate(checked, max_nesting: 0)
      end

      private

      # JSON.generate would turn any other object into the text of its `to_s`.
      def plain(name, value, depth)
        refuse(name, "contains itself, or is nested too deeply") if depth > MAX_DEPTH
        case value
        when Array then value.map { plain(name, _1, depth + 1) }
        when Hash then value.to_h { |k, v| [scalar(name, k).to_s, plain(name, v, depth + 1)] }
        else scalar(name, value)
        end
      end

      def scalar(name, value)
        case value
        when nil, true, false, Integer then value
        when String, Symbol then text(name, value.to_s)
        when Numeric then value.real? && value.to_f.finite? ? value.to_f : float(name, value)
        else refuse(name, "holds an object of class #{value.class}, which JSON cannot express")
        end
      end

      def refuse(name, cause) = raise(ArgumentError, "#{name} #{cause}")
    end
  end
end
