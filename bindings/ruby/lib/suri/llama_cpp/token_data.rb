# frozen_string_literal: true

module LLaMACpp
  # A candidate for the next token.
  class TokenData
    HIGHEST = Arguments::FLOAT32_MAX
    private_constant :HIGHEST

    attr_reader :id, :logit, :p

    # Programs make one for each token of the vocabulary at each step, so the usual types take a short way.
    def initialize(id:, logit:, p:)
      @id = id.is_a?(Integer) && id >= 0 && id <= 0x7fff_ffff ? id : Arguments.count(:id, id)
      @logit = logit.is_a?(Float) && logit < HIGHEST ? logit : checked_logit(logit)
      @p = p.is_a?(Float) ? p : Arguments.float(:p, p)
    end

    def id=(value)
      @id = Arguments.count(:id, value)
    end

    def logit=(value)
      @logit = checked_logit(value)
    end

    def p=(value)
      @p = Arguments.float(:p, value)
    end

    private

    # Programs ban a token with a huge negative logit, and force one with a huge positive one.
    def checked_logit(value)
      value.is_a?(Float) && !value.nan? ? [value, HIGHEST].min : Arguments.float(:logit, value)
    end
  end

  # A copy of some candidates, which the samplers narrow down.
  class TokenDataArray
    LAYOUT = "lff"
    BYTES = 12
    private_constant :LAYOUT, :BYTES

    attr_reader :sorted

    # For Context: the candidates as the C API lays them out.
    attr_reader :packed

    def initialize(array, sorted: false)
      values = []
      Arguments.instance(:array, array, Array).each do |data|
        Arguments.instance("a candidate", data, TokenData) unless data.is_a?(TokenData)
        values.push(data.id, data.logit, data.p)
      end
      update(values.pack(LAYOUT * array.size), Arguments.boolean(:sorted, sorted))
    end

    def size = @packed.bytesize / BYTES

    def inspect = "#<#{self.class} size=#{size} sorted=#{sorted}>"

    # For Context.
    def update(packed, sorted)
      @packed = packed
      @sorted = sorted
      self
    end

    # For Context: the id, the logit and the probability of one candidate.
    def at(index) = @packed.unpack(LAYOUT, offset: index * BYTES)
  end
end
