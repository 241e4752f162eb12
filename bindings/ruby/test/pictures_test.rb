# frozen_string_literal: true

require_relative "helper"

class PicturesTest < Minitest::Test
  include Fixtures

  SEEING = "../vision/gemma3"
  BRIEF = { max_tokens: 1, temperature: 0, n_probs: 1 }.freeze

  def picture(name) = Pathname(path_of("../vision/#{name}.png"))

  def ask(model, part)
    model.chat([{ role: "user", content: [part, { type: "text", text: "What?" }] }], **BRIEF).logprobs
  end

  def test_a_picture_from_a_path_or_an_io
    model = load_model(SEEING)
    assert model.plan[:vision]
    wide = ask(model, Suri.image_part(picture("wide")))
    assert_equal wide, ask(model, Suri.image_part(StringIO.new(picture("wide").binread)))
    refute_equal wide, ask(model, Suri.image_part(picture("tall").to_s))

    images = [picture("wide"), Suri.image_part(picture("wide")).dig(:image_url, :url), picture("tall")]
    replies = images.map { model.complete("<__media__>What?", images: [_1], **BRIEF).logprobs }
    assert_equal replies[0], replies[1]
    refute_equal replies[0], replies[2]
  end

  def test_the_options_of_loading
    model = load_model(SEEING, image_folder: picture("wide").dirname)
    assert_equal ask(model, Suri.image_part(picture("wide"))),
                 ask(model, { type: "image_url", image_url: { url: "wide.png" } })
    refute load_model(SEEING, vision: false).plan[:vision]
  end

  def test_refuses_files_that_are_missing
    assert_refused(/missing/, Suri::FileError) { Suri.image_part(picture("missing")) }
    assert_refused(/missing/, Suri::FileError) { load_model(projector: "missing.gguf") }
  end
end
