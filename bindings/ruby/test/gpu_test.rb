# frozen_string_literal: true

require_relative "helper"
require "minitest/mock"

class GpuTest < Minitest::Test
  include Fixtures

  def vulkan = Suri.devices.find { _1[:name] == "Vulkan0" && !_1[:refusal] } || skip("there is no Vulkan0")

  def placement(**options) = where(load_model(devices: ["Vulkan0"], **options).plan)

  def where(plan) = [plan[:gpus].map { _1[:name] }, plan[:gpu_layers]]

  def old_placement(**settings)
    params = LLaMACpp::ModelParams.new
    settings.each { |name, value| params.public_send("#{name}=", value) }
    model = LLaMACpp::Model.new(model_path: path_of("llama"), params:)
    later { model.free }
    context = LLaMACpp::Context.new(model:, params: LLaMACpp::ContextParams.new)
    where(Suri::Native.parse(context.instance_variable_get(:@native).info))
  end

  def test_options_place_the_model
    assert_operator vulkan[:memory], :>, 0
    assert_equal [["Vulkan0"], 2], placement(gpu_layers: 2, tensor_split: [1], gpu_spare_bytes: 0)
    assert_equal [[[], 0]] * 2, [placement(devices: []), placement(gpu_spare_bytes: 2**60)]
    overrides = { "ffn_up" => "CPU", "ffn_down" => "Vulkan0" }
    assert_equal [["Vulkan0"], 0], placement(gpu_layers: 0, tensor_overrides: overrides)
    assert_refused(/2 shares/) { placement(tensor_split: [1, 1]) }
  end

  def test_refuses_wrong_options
    { devices: "Vulkan0", gpu_layers: -2, tensor_split: [-1], tensor_overrides: { "a" => 1 },
      gpu_spare_bytes: -1 }.each { |name, value| assert_refused(/#{name}/) { load_model(name => value) } }
  end

  def test_a_software_device_is_no_gpu
    Suri.stub(:devices, [{ name: "Vulkan0", kind: "software" }]) do
      refute_predicate LLaMACpp, :supports_gpu_offload?
    end
  end

  def test_llama_cpp_uses_a_card_only_if_asked
    Suri.stub(:devices, [vulkan.merge(kind: "discrete")]) do
      one = { split_mode: LLaMACpp::LLAMA_SPLIT_MODE_NONE }
      assert_predicate LLaMACpp, :supports_gpu_offload?
      assert_equal [[], 0], old_placement(**one)
      assert_equal [["Vulkan0"], 2], old_placement(n_gpu_layers: 2, **one)
      assert_refused(/main_gpu/) { old_placement(n_gpu_layers: 2, main_gpu: 1, **one) }
    end
  end
end
