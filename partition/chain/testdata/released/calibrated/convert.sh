#!/bin/sh
# Written by onnxcut. With no argument it converts every segment; with a number from 0 to 1, that one alone.
set -eu
unset CDPATH
cd -P -- "$(dirname -- "$0")"

convert_segment() {
  case $1 in
  0)
    hailo parser onnx model_00.onnx --hw-arch hailo8 --net-name model_00 --har-path model_00.har --start-node-names x --end-node-names b0/add
    hailo optimize model_00.har --calib-set-path calibration/model_00.npy --output-har-path model_00_optimized.har
    (mkdir -p -- work/model_00 && cd -- work/model_00 && hailo compiler ../../model_00_optimized.har) || exit
    ;;
  1)
    hailo parser onnx model_01.onnx --hw-arch hailo8 --net-name model_01 --har-path model_01.har --start-node-names b0/add_out --end-node-names b1/add
    hailo optimize model_01.har --calib-set-path calibration/model_01.npy --output-har-path model_01_optimized.har
    (mkdir -p -- work/model_01 && cd -- work/model_01 && hailo compiler ../../model_01_optimized.har) || exit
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
