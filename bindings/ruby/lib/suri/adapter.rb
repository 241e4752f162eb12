# frozen_string_literal: true

module Suri
  # A LoRA or a control vector of one Model. It has no effect until it is among a call's `adapters`.
  class Adapter
    FIELDS = { lora: :lora, control_vector: :control_vectors }.freeze
    private_constant :FIELDS

    # The kind is :lora or :control_vector.
    attr_reader :kind, :path

    class << self
      # For Model: a list of adapters, or a Hash of them to their scales, as [native adapter, scale].
      def natives(adapters, engine)
        scaled(adapters).map { |adapter, scale| [adapter.native_for(engine), scale] }
      end

      # The same as the fields of a request.
      def fields(adapters, engine)
        fields = FIELDS.values.to_h { [_1, []] }
        scaled(adapters).each do |adapter, scale|
          fields[FIELDS[adapter.kind]] << { id: adapter.native_for(engine).id, scale: }
        end
        fields
      end

      private

      def scaled(adapters)
        scales = adapters.is_a?(Hash) ? adapters : Arguments.instance(:adapters, adapters, Array).tally
        scales.map do |adapter, scale|
          [Arguments.instance("each of adapters", adapter, Adapter),
           Arguments.float("a scale of adapters", scale)]
        end
      end
    end

    # For Model.
    def initialize(engine, kind, path, layers = nil)
      @owner = engine.object_id
      @kind = kind
      @path = Arguments.path(:path, path).dup.freeze
      @native = Native::Adapter.new
      @native.load(engine, @path, { control_vector: kind == :control_vector, **bounds(layers) })
      Native.report_warnings
    end

    # Frees it, once it is no default and no request uses it. Otherwise the collector does.
    def close = @native.release

    def inspect = "#<#{self.class} #{kind} #{path}>"

    # Another model's ids would name other adapters here.
    def native_for(engine)
      raise ArgumentError, "adapters: #{path} was loaded for another model" unless engine.object_id == @owner
      raise ClosedError, "the adapter #{path} is closed" if @native.empty?

      @native
    end

    private

    def bounds(layers)
      return {} if layers.nil?

      Arguments.instance(:layers, layers, Range)
      first, last = [layers.begin, layers.end].map { _1 && Arguments.count(:layers, _1) }
      last -= 1 if last && layers.exclude_end?
      raise ArgumentError, "layers must reach layer 1, not be #{layers}" if last && last < 1

      { first_layer: first, last_layer: last }
    end
  end
end
