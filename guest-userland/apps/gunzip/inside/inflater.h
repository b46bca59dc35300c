// SPDX-License-Identifier: MIT
// gunzip's decompressing function. The same code runs in a compartment and without one.
#ifndef INFLATER_H
#define INFLATER_H

#include <zlib.h>

// The compartment's entry points. The first is inflate_piece(), and the second destroys it.
enum { INFLATER_RUN, INFLATER_END };

// `in` and `in_bytes` advance, and `out_bytes` changes from the room to what was written.
struct piece {
  const unsigned char *in;
  unsigned char *out;
  unsigned in_bytes, out_bytes;
};

// Continues one gzip stream, whose checksum it checks. Returns as inflate() does.
static inline long inflate_piece(struct piece *piece) {
  static z_stream stream;

  if (!stream.state && inflateInit2(&stream, 16 + MAX_WBITS) != Z_OK) return Z_MEM_ERROR;
  stream.next_in = (unsigned char *)piece->in;
  stream.avail_in = piece->in_bytes;
  stream.next_out = piece->out;
  stream.avail_out = piece->out_bytes;
  const int status = inflate(&stream, Z_NO_FLUSH);

  piece->in = stream.next_in;
  piece->in_bytes = stream.avail_in;
  piece->out_bytes -= stream.avail_out;
  return status;
}

#endif
