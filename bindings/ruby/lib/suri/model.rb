# frozen_string_literal: true

module Suri
  # A loaded model. Any thread may call it, and calls that overlap are batched.
  class Model
    OPTIONS = { context: :count, parallel: :count, step_tokens: :count, threads: :count, key_type: :word,
                value_type: :word, cache_folder: :path, chat_template: :word, quantize: :word,
                rope_scaling: :word, rope_base: :float, rope_factor: :float, mmap: :boolean,
                lock: :boolean, speculation: :word, draft_model: :path, draft_key_type: :word,
                draft_value_type: :word, draft_max: :count, draft_min: :count, draft_p_min: :float,
                projector: :path, vision: :boolean, image_min_tokens: :count, image_max_tokens: :count,
                image_folder: :path, any_image_file: :boolean, devices: :devices, gpu_layers: :layers,
                tensor_split: :shares, tensor_overrides: :overrides, cpu_expert_layers: :count,
                gpu_spare_bytes: :byte_count, projector_on_cpu: :boolean, draft_on_cpu: :boolean }.freeze
    private_constant :OPTIONS

    # Facts about the model, and the context and memory that it was loaded with.
    attr_reader :info, :plan

    def initialize(path, **options)
      @model = Native::Model.new
      @engine = Native::Engine.new
      options = options.compact.to_h { |name, value| [name, load_option(name, value)] }
      @model.open(Arguments.path(:path, path), options)
      @info = Native.parse(@model.info)
      @plan = @engine.load_weights(@model, options)
    ensure
      close unless @plan
    end

    # Answers a text or a list of messages, and yields the pieces of the reply as they come.
    def chat(messages, **options, &) = generate(chat_request(messages, options), &)

    # Carries on a text or a list of tokens, without the chat template.
    def complete(prompt, **options, &) = generate(request({ prompt: }, options), &)

    def chat_stream(messages, **options) = Stream.new.start(@engine, chat_request(messages, options))

    def complete_stream(prompt, **options) = Stream.new.start(@engine, request({ prompt: }, options))

    # A vector for a text or a list of tokens, and a list of vectors for a list of those.
    def embed(input, **options)
      options = keywords(options)
      single = !input.is_a?(Array) || input.first.is_a?(Integer)
      vectors = vectors(:embed, request({ input: single ? [input] : input }, options), input == [])
      if (options[:pooling] || info[:pooling]).to_s == "none"
        vectors.map! { _1.each_slice(options[:dimensions] || info[:width]).to_a }
      end
      single ? vectors.first : vectors
    end

    # The documents by their relevance, best first.
    def rerank(query, documents, adapters: nil)
      documents = Arguments.instance(:documents, documents, Array).dup
      scores = vectors(:rerank, request({ query:, documents: }, { adapters: }), documents.empty?)
      rankings = scores.each_with_index.map { |(score), index| Ranking.new(index, score, documents[index]) }
      rankings.sort_by { [-_1.score, _1.index] }
    end

    # From a GGUF file or a PEFT folder.
    def load_lora(path) = Adapter.new(@engine, :lora, path)

    # `layers` is the Range of those that it changes.
    def load_control_vector(path, layers: nil) = Adapter.new(@engine, :control_vector, path, layers)

    # Sets those of the later calls that give none: a list, or a Hash of them to their scales.
    def adapters=(adapters)
      @engine.choose_adapters(Adapter.natives(adapters, @engine))
    end

    def tokenize(text, add_special: false, parse_special: false)
      @model.tokenize(Arguments.text(:text, text), Arguments.boolean(:add_special, add_special),
                      Arguments.boolean(:parse_special, parse_special)).unpack("l*")
    end

    def detokenize(tokens, special: false)
      packed = Arguments.tokens(:tokens, tokens).pack("l*")
      Native.utf8(@model.detokenize(packed, Arguments.boolean(:special, special)))
    end

    # Writes the state of the latest prompt and its reply, and gives the count of its tokens.
    def save_state(path) = @engine.save_state(Arguments.path(:path, path))

    # Adds a saved state to the cache, and gives its tokens.
    def load_state(path) = @engine.load_state(Arguments.path(:path, path)).unpack("l*")

    def clear_cache = @engine.clear_cache

    # Frees the weights. Calls that are under way raise ClosedError, and so do later ones.
    def close
      @engine.close
    rescue ClosedError
      nil
    ensure
      @engine.release
      @model.release
    end

    def closed? = @engine.empty?

    def inspect = "#<#{self.class} #{info[:path]}#{" (closed)" if closed?}>"

    private

    def load_option(name, value)
      check = OPTIONS.fetch(name) { raise ArgumentError, "unknown keyword: #{name.inspect}" }
      Arguments.public_send(check, name, value)
    end

    def keywords(options) = options.transform_keys { Arguments.word("a keyword", _1).to_sym }

    def request(input, options)
      options = keywords(options)
      raise ArgumentError, "n must be 1; use a thread for each reply" unless [nil, 1].include?(options[:n])

      options[:images] &&= Pictures.urls(options[:images])
      adapters = options.delete(:adapters)
      chosen = adapters.nil? ? {} : Adapter.fields(adapters, @engine)
      Arguments.json(input.merge(options, chosen) { |name| raise ArgumentError, "#{name} is given twice" })
    end

    def chat_request(messages, options)
      messages = [{ role: "user", content: messages }] if messages.is_a?(String)
      request({ messages: Arguments.instance(:messages, messages, Array) }, options)
    end

    # The stream exists before its request does, so no interrupt can leave one running.
    def generate(request, &)
      stream = Stream.new
      stream.start(@engine, request)
      stream.each(&) if block_given?
      stream.reply
    ensure
      stream&.close
    end

    def vectors(kind, request, empty)
      stream = Native::Stream.new
      return [] if empty && !closed?

      stream.public_send(kind, @engine, request)
      nil while stream.next_piece
      stream.embeddings.map do |packed|
        packed&.unpack("f*") or raise ClosedError, "the model was closed during the request"
      end
    ensure
      stream&.release
    end
  end
end
