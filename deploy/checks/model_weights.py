"""Downloads the small model, and writes it to the given path in llama.cpp's format.

llama.cpp's own converter needs PyTorch. This one runs in a venv of its own, without it.
"""

import json
import sys
from pathlib import Path

import gguf
import ml_dtypes  # noqa: F401 (it teaches numpy the bfloat16 that the weights are in)
import numpy
from huggingface_hub import snapshot_download
from safetensors.numpy import load_file

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
FILES = ["config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"]
EIGHT_BITS = gguf.GGMLQuantizationType.Q8_0


def add_shape(writer, config):
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def add_vocabulary(writer, folder):
    vocabulary = gguf.BpeVocab(folder)
    controls = {token["content"] for token in read_json(folder / "tokenizer.json")["added_tokens"]}
    tokens = [text for text, _, _ in vocabulary.all_tokens()]
    writer.add_tokenizer_model(vocabulary.tokenizer_model)
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if t in controls else gguf.TokenType.NORMAL for t in tokens]
    )
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)


def add_weights(writer, folder, config):
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head_size = config["hidden_size"] // config["num_attention_heads"]
    for theirs, stored in load_file(folder / "model.safetensors").items():
        name = names.get_name(theirs, try_suffixes=[".weight"])
        weights = stored.astype(numpy.float32)
        if name.endswith(("attn_q.weight", "attn_k.weight")):
            weights = weights[rows_in_pairs(len(weights), head_size)]
        if weights.ndim == 1:
            writer.add_tensor(name, weights)
        else:
            writer.add_tensor(name, gguf.quantize(weights, EIGHT_BITS), raw_dtype=EIGHT_BITS)


def rows_in_pairs(rows, head_size):
    """The rows that are rotated together lie half a head apart. llama.cpp wants them side by side."""
    half = head_size // 2
    firsts = [head + row for head in range(0, rows, head_size) for row in range(half)]
    return [row for first in firsts for row in (first, first + half)]


def read_json(path):
    return json.loads(path.read_bytes())


def main(target):
    folder = Path(snapshot_download(MODEL, allow_patterns=FILES, local_dir=target.with_suffix("")))
    config = read_json(folder / "config.json")
    unfinished = target.with_suffix(".part")
    writer = gguf.GGUFWriter(unfinished, "llama")
    add_shape(writer, config)
    add_vocabulary(writer, folder)
    add_weights(writer, folder, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    unfinished.rename(target)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
