# frozen_string_literal: true

# The module's own functions.
module LLaMACpp
  private_constant :Cache, :Decoder, :Fields, :Generation, :Gpus, :LoadOptions, :Outputs, :PieceJoiner,
                   :Sequence

  module_function

  # The engine has no global state to set up or free.
  def backend_init = nil
  def backend_free = nil

  def numa_init(strategy)
    Arguments.count(:strategy, strategy)
    nil
  end

  def print_system_info
    facts = Native.parse(Native.system_info)
    flags = File.exist?("/proc/cpuinfo") ? File.read("/proc/cpuinfo")[/^(flags|Features).*/].to_s.split : []
    features = { AVX: "avx", AVX2: "avx2", AVX512: "avx512f", FMA: "fma", F16C: "f16c", NEON: "asimd" }
    features = features.map { |name, flag| "#{name} = #{flags.include?(flag) ? 1 : 0}" }
    [*features, *facts.map { |name, value| "#{name} = #{value}" }].join(" | ")
  end

  def time_us = Process.clock_gettime(Process::CLOCK_MONOTONIC, :microsecond)
  def max_devices = [Gpus.names.size, 1].max
  def supports_mmap? = true
  def supports_mlock? = true
  def supports_gpu_offload? = Gpus.names.any?

  def model_quantize(input_path:, output_path:, params:)
    Arguments.instance(:params, params, ModelQuantizeParams)
    paths = [Arguments.path(:input_path, input_path), Arguments.path(:output_path, output_path)]
    options = { threads: [params.n_thread, 0].max, pure: params.pure,
                allow_requantize: params.allow_requantize, leave_output: !params.quantize_output_tensor }
    Native.cancellable { Native.quantize(*paths, params.only_copy ? "COPY" : params.ftype.to_s, options) }
    Native.report_warnings
  end

  # The text that follows the prompt, without blanks around it.
  def generate(context, prompt, **settings) = Generation.new(context, settings).run(prompt)
end
