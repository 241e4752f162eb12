# frozen_string_literal: true

require "suri/suri_native"

module Suri
  # The C extension and its helpers. Not part of the gem's API.
  module Native
    class << self
      def utf8(bytes) = String.new(bytes, encoding: "UTF-8").scrub

      def parse(json) = JSON.parse(utf8(json), symbolize_names: true, freeze: true)

      # Any interrupt cancels a load, even a signal whose handler carries on. So it runs on a thread of its
      # own, which is interrupted only if the caller really leaves.
      def cancellable(&work)
        worker = Thread.new { Thread.handle_interrupt(Object => :immediate) { failure_of(work) } }
        failure = worker.value
        raise failure if failure
      ensure
        worker&.kill&.join
      end

      def report_warnings
        while (line = next_warning)
          Suri.logger&.warn(utf8(line))
        end
      end

      private

      # Returned, since Thread.abort_on_exception would otherwise raise it in the main thread.
      def failure_of(work)
        work.call
        nil
      rescue StandardError => e
        e
      end
    end

    # What engines and contexts have in common.
    module Weights
      # Gives the plan that they were loaded with.
      def load_weights(model, options)
        Native.cancellable { load(model, options) }
        plan = Native.parse(info)
        # Else the collector takes a model that nobody closed for a few bytes, and sees no reason to run.
        self.weight = plan.dig(:bytes, :total)
        Native.report_warnings
        plan
      end
    end

    Engine.include(Weights)
    Context.include(Weights)
  end
end
