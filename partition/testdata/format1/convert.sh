#!/bin/sh
# Written by onnxcut. With no argument it converts every segment; with a number from 0 to 1, that one alone.
set -eu
unset CDPATH
cd -P -- "$(dirname -- "$0")"

convert_segment() {
  case $1 in
  0)
    hailo parser onnx attention_00.onnx --hw-arch hailo8 --net-name attention_00 --har-path attention_00.har --start-node-names x --end-node-names make_q make_k
    ;;
  1)
    hailo parser onnx attention_01.onnx --hw-arch hailo8 --net-name attention_01 --har-path attention_01.har --start-node-names x q k --end-node-names make_y
    ;;
  *)
    echo "usage: convert.sh [segment number from 0 to 1]" >&2
    exit 2
    ;;
  esac
}

if [ $# -gt 0 ]; then
  convert_segment "$*"
else
  segment=0
  while [ "$segment" -lt 2 ]; do
    convert_segment "$segment"
    segment=$((segment + 1))
  done
fi
