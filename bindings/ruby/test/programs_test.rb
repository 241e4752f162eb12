# frozen_string_literal: true

require_relative "helper"

class ProgramsTest < Minitest::Test
  include Fixtures

  def test_an_old_program_gets_the_tokens_that_requests_do
    model = load_model
    lines = run_ruby("#{__dir__}/programs/branches.rb", path_of("llama"), "Owls ").lines(chomp: true)
    expected = %w[a b c].map { model.complete("Owls #{_1}", max_tokens: 8, temperature: 0).tokens.join(" ") }
    assert_equal expected, lines
  end
end
