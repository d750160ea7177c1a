#!/bin/sh
# Written by onnxcut. With no argument it converts every segment; with a number from 0 to 1, that one alone.
set -eu
unset CDPATH
cd -P -- "$(dirname -- "$0")"

convert_segment() {
  case $1 in
  0)
    trtexec --onnx=model_00.onnx --saveEngine=model_00.plan
    ;;
  1)
    trtexec --onnx=model_01.onnx --saveEngine=model_01.plan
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
