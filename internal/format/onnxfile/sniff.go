package onnxfile

import (
	"bytes"
	"io"
)

// recogniseOtherFormat says what a file that failed to decode really is, and what to do, or returns "".
func recogniseOtherFormat(source io.ReaderAt, size int64) string {
	if size == 0 {
		return "the file is empty; download or export it again"
	}
	head := make([]byte, min(size, 512))
	if _, err := source.ReadAt(head, 0); err != nil {
		return ""
	}
	at := func(offset int, magic string) bool {
		return len(head) >= offset && bytes.HasPrefix(head[offset:], []byte(magic))
	}
	words := bytes.ToLower(bytes.TrimLeft(head, "\xef\xbb\xbf \t\r\n"))
	opens := func(word string) bool { return bytes.HasPrefix(words, []byte(word)) }
	switch {
	case opens("version https://git-lfs"):
		return "it is a Git LFS pointer, not the model; fetch the real file with `git lfs pull`"
	case opens("<!doctype"), opens("<html"), opens("<head"), opens("<body"), opens("<!--"), opens("<?xml"):
		return "it is an HTML or XML page, not a model; download the raw file instead of the page that shows it"
	case at(0, "PK\x03\x04"):
		return "it is a zip archive, such as a PyTorch checkpoint, not an ONNX model; " +
			"export it with torch.onnx.export, or unpack the .onnx file in it"
	case at(0, "\x80\x02"), at(0, "\x80\x03"), at(0, "\x80\x04"), at(0, "\x80\x05"):
		return "it is a Python pickle, such as an old PyTorch checkpoint, not an ONNX model; export it with torch.onnx.export"
	case at(4, "\x00\x00\x00\x00{"):
		return "it is a safetensors file, which holds weights but no graph; export the model to ONNX"
	case at(4, "TFL3"):
		return "it is a TFLite model, not an ONNX one; convert it with tf2onnx"
	case at(4, "ORTM"):
		return "it is in ONNX Runtime's own .ort format; give the .onnx file that it was made from"
	case at(0, "GGUF"):
		return "it is a GGUF file, which holds weights but no graph; export the original model to ONNX"
	case at(0, "\x89HDF"):
		return "it is an HDF5 file, such as a Keras model, not an ONNX one; convert it with tf2onnx"
	case at(0, "\x1f\x8b"):
		return "it is compressed with gzip; unpack it first with `gunzip`"
	case opens("{"):
		return "it is JSON, not an ONNX model; give the binary .onnx file"
	}
	return ""
}
