#!/bin/sh
# Written by onnxcut. With no argument it converts every segment; with a number from 0 to 1, that one alone.
set -eu
unset CDPATH
export ORT_DISABLE_TELEMETRY="${ORT_DISABLE_TELEMETRY-1}"
cd -P -- "$(dirname -- "$0")"

convert_segment() {
  case $1 in
  0)
    hailo parser onnx flips_00.onnx --hw-arch hailo8 --net-name flips_00 --har-path flips_00.har --start-node-names x --end-node-names block0
    ;;
  1)
    hailo parser onnx flips_01.onnx --hw-arch hailo8 --net-name flips_01 --har-path flips_01.har --start-node-names block0_out --end-node-names block1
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
