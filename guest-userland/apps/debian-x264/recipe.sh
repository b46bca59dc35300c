# SPDX-License-Identifier: MIT
# x264 from Debian's source, since Debian's executable loads all of FFmpeg. It has no assembly
# code, so that both architectures run the same.
sources="x264"
programs="x264"
native="yes"

configure() {
	./configure "--host=$target" --bit-depth=8 --chroma-format=420 \
		$(each --disable-%s asm opencl avs swscale lavf ffms gpac lsmash bashcompletion)
}

build() { make x264; }
