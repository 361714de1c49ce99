package lanetest

import (
	"fmt"
	"math/rand/v2"
)

const (
	tinyWidth         = 64
	tinyHiddenWidth   = 128
	tinyHeads         = 2
	tinyContextLength = 8192
)

// The kinds of token in a SentencePiece vocabulary.
const (
	tokenUnknown int32 = 2
	tokenControl int32 = 3
	tokenByte    int32 = 6
)

// buildTinyModel returns a llama of one block, with a byte vocabulary and seeded
// random weights, as a GGUF file.
func buildTinyModel() []byte {
	tokens := []string{"<unk>", "<s>", "</s>"}
	kinds := []int32{tokenUnknown, tokenControl, tokenControl}
	firstByte := len(tokens)
	for b := range 256 {
		tokens, kinds = append(tokens, fmt.Sprintf("<0x%02X>", b)), append(kinds, tokenByte)
	}

	var file ggufFile
	file.setString("general.architecture", "llama")
	file.setUint32("general.file_type", 0) // float32 throughout
	file.setUint32("llama.context_length", tinyContextLength)
	file.setUint32("llama.block_count", 1)
	file.setUint32("llama.embedding_length", tinyWidth)
	file.setUint32("llama.feed_forward_length", tinyHiddenWidth)
	file.setUint32("llama.attention.head_count", tinyHeads)
	file.setUint32("llama.attention.head_count_kv", tinyHeads)
	file.setFloat32("llama.attention.layer_norm_rms_epsilon", 1e-5)
	file.setString("tokenizer.ggml.model", "llama")
	file.setStrings("tokenizer.ggml.tokens", tokens)
	file.setInt32s("tokenizer.ggml.token_type", kinds)
	file.setUint32("tokenizer.ggml.unknown_token_id", 0)
	file.setUint32("tokenizer.ggml.bos_token_id", 1)
	file.setUint32("tokenizer.ggml.eos_token_id", 2)

	random := rand.New(rand.NewPCG(1, 1))
	add := func(name string, shape ...int) []float32 {
		weights := file.addTensor(name+".weight", shape...)
		for i := range weights {
			weights[i] = random.Float32() - 0.5
		}
		return weights
	}
	add("token_embd", tinyWidth, len(tokens))
	add("blk.0.attn_norm", tinyWidth)
	for _, projection := range []string{"q", "k", "v", "output"} {
		add("blk.0.attn_"+projection, tinyWidth, tinyWidth)
	}
	add("blk.0.ffn_norm", tinyWidth)
	add("blk.0.ffn_gate", tinyWidth, tinyHiddenWidth)
	add("blk.0.ffn_up", tinyWidth, tinyHiddenWidth)
	add("blk.0.ffn_down", tinyHiddenWidth, tinyWidth)
	add("output_norm", tinyWidth)
	output := add("output", tinyWidth, len(tokens))
	// Only visible ASCII can score above zero, so that answers are valid text.
	clear(output[:(firstByte+'!')*tinyWidth])
	clear(output[(firstByte+'~'+1)*tinyWidth:])
	return file.encode()
}
