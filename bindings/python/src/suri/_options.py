"""The keywords of each call. They are checked against these types at run time too; None counts as absent."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, Protocol, TypeAlias, TypedDict, runtime_checkable

from ._adapters import Adapters
from ._results import Completion

StrPath: TypeAlias = str | os.PathLike[str]
Message: TypeAlias = Mapping[str, Any] | Completion
Messages: TypeAlias = str | Sequence[Message]
Prompt: TypeAlias = str | Sequence[int | str]


@runtime_checkable
class HasJsonSchema(Protocol):
    """Such as a Pydantic model."""

    def model_json_schema(self) -> Mapping[str, Any]: ...


class LoadOptions(TypedDict, total=False):
    """The keywords of `Model`."""

    context: int | None  # tokens that all requests hold together; by default the trained length, or what fits
    parallel: int | None  # requests that run at once, by default 8; further ones wait
    threads: int | None
    step_tokens: int | None
    backend: str | None
    key_type: str | None  # of the cache: "f16", "f32", "q8_0" or "q4_0"
    value_type: str | None
    cache_folder: StrPath | None  # keeps long prompts for after a restart
    chat_template: str | None  # a built-in name or Jinja
    quantize: str | None  # such as "Q8_0": the weights are quantized as they are loaded
    overrides: Mapping[str, bool | int | float | str] | None  # of the file's keys
    on_progress: Callable[[float], object] | None  # gets a share from 0 to 1; an exception ends the load
    mmap: bool | None
    lock: bool | None
    interleave: bool | None
    rope_scaling: Literal["none", "linear", "yarn"] | None
    rope_base: float | None
    rope_factor: float | None
    yarn_original_context: int | None
    yarn_extrapolation: float | None
    yarn_attention: float | None
    yarn_beta_fast: float | None
    yarn_beta_slow: float | None

    speculation: str | None  # "none", or sources with commas between them; by default all that can be had
    draft_model: StrPath | None  # a small model with the same tokens
    draft_key_type: str | None
    draft_value_type: str | None
    draft_max: int | None
    draft_min: int | None
    draft_p_min: float | None

    projector: StrPath | None  # llama.cpp's mmproj file; a folder brings its own
    vision: bool | None  # False leaves a folder's encoder of pictures unloaded
    image_min_tokens: int | None
    image_max_tokens: int | None
    image_folder: StrPath | None  # the URL of a picture may name a file inside it
    any_image_file: bool | None  # it may name any file: only for messages that you trust

    devices: Sequence[str] | None  # such as "Vulkan0"; by default the cards, or else the integrated GPUs
    gpu_layers: int | None  # the most, with the output as one; 0 for none; by default, or -1, as many as fit
    tensor_split: Sequence[float] | None  # each device's share of the layers
    tensor_overrides: Mapping[str, str] | None  # from a pattern of tensors' names to a device or "CPU"
    cpu_expert_layers: int | None  # so many first layers keep their experts on the CPU
    gpu_spare_bytes: int | None  # left free on each device
    projector_on_cpu: bool | None
    draft_on_cpu: bool | None


class GenerationOptions(TypedDict, total=False):
    max_tokens: int | None
    stop: str | Sequence[str] | None
    stop_token_ids: Sequence[int] | None
    ignore_eos: bool | None
    context_shift: bool | None
    n_keep: int | None
    cache_prompt: bool | None
    skip_special_tokens: bool | None
    n_probs: int | None
    post_sampling_probs: bool | None
    adapters: Adapters | None  # in place of the model's defaults
    speculative: Mapping[str, float] | None  # n_max, n_min and p_min, in place of the draft_ options

    schema: Mapping[str, Any] | HasJsonSchema | None
    grammar: str | None
    regex: str | None

    seed: int | None
    temperature: float | None
    top_k: int | None
    top_p: float | None
    min_p: float | None
    typical_p: float | None
    tfs_z: float | None
    top_n_sigma: float | None
    min_keep: int | None
    dynatemp_range: float | None
    dynatemp_exponent: float | None
    xtc_probability: float | None
    xtc_threshold: float | None
    repeat_penalty: float | None
    repeat_last_n: int | None
    presence_penalty: float | None
    frequency_penalty: float | None
    dry_multiplier: float | None
    dry_base: float | None
    dry_allowed_length: int | None
    dry_penalty_last_n: int | None
    dry_sequence_breakers: Sequence[str] | None
    mirostat: int | None
    mirostat_tau: float | None
    mirostat_eta: float | None
    samplers: Sequence[str] | None
    logit_bias: Mapping[int, float] | Mapping[str, float] | Mapping[int | str, float] | None  # -inf bans
    negative_prompt: str | None
    guidance_scale: float | None


class CompletionOptions(GenerationOptions, total=False):
    """The keywords of `Model.complete` and its streaming and async forms."""

    images: Sequence[bytes | StrPath] | None  # one for each <__media__> of the prompt; a str is a URL
    add_special: bool | None
    parse_special: bool | None


class ChatOptions(GenerationOptions, total=False):
    """The keywords of `Model.chat` and its streaming and async forms."""

    tools: Sequence[Mapping[str, Any]] | None
    tool_choice: str | Mapping[str, Any] | None
    parallel_tool_calls: bool | None
    chat_template: str | None
    chat_template_kwargs: Mapping[str, Any] | None
    add_generation_prompt: bool | None
    continue_final_message: bool | None
    enable_thinking: bool | None
    reasoning_effort: str | None
    reasoning_budget: int | None
    reasoning_format: str | None


class EmbeddingOptions(TypedDict, total=False):
    """The keywords of `Model.embed`."""

    pooling: Literal["none", "mean", "cls", "last"] | None
    normalize: bool | None  # to unit length; by default pooled vectors are, and those of tokens are not
    dimensions: int | None
    adapters: Adapters | None
    add_special: bool | None
    parse_special: bool | None
