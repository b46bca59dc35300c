# SPDX-License-Identifier: MIT
"""The pieces of C that leaks.py puts together. A new way to leak is one more row.

In a piece, `@` becomes a number that makes its names unique, `$to` and `$from` are byte pointers,
and `$value` and `$out` are values of the unsigned type `$T`, which has `$bits` bits.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Piece:
    code: str
    # What it needs at file scope.
    top: str = ""
    # What must run before the shred.
    before: str = ""
    # The sizes of value that it can carry, in bytes.
    sizes: tuple[int, ...] = (1, 2, 4, 8)


EACH = "for (int i = 0; i < SECRET_SIZE; i++)"
_STREAM = 'FILE *stream = fdopen(secret_pipe(), "r");'
_PARTS = "struct iovec parts[] = {{$to, 4}, {$to + 4, SECRET_SIZE - 4}};"

# Each declares `secret`, whose contents are pool data.
POOL_STORES = {
    "block": Piece("byte *secret = spool_alloc(BUFFER_SIZE);"),
    "inside a block": Piece("byte *secret = (byte *)spool_alloc(99) + 16 * one;"),
    "sensitive local": Piece("SHRED_SENSITIVE(1) ALIGNED byte secret[BUFFER_SIZE] = {0};"),
    "sensitive static": Piece("", "SHRED_SENSITIVE(1) static ALIGNED byte secret[BUFFER_SIZE];"),
}

# Each reads the secret into `$to`.
INPUTS = {
    "read": Piece("read(fd, $to, SECRET_SIZE);", before="int fd = secret_pipe();"),
    "pread": Piece("pread(fd, $to, SECRET_SIZE, 0);", before="int fd = secret_file();"),
    "readv": Piece(f"{_PARTS} readv(fd, parts, 2);", before="int fd = secret_pipe();"),
    "recv": Piece("recv(fd, $to, secret_size, 0);", before="int fd = secret_socket();"),
    "recvmsg": Piece(
        f"{_PARTS} recvmsg(fd, &(struct msghdr){{.msg_iov = parts, .msg_iovlen = 2}}, 0);",
        before="int fd = secret_socket();",
    ),
    "fread": Piece("fread($to, 1, SECRET_SIZE, stream);", before=_STREAM),
    "fgets": Piece("fgets((char *)$to, SECRET_SIZE + 1, stream);", before=_STREAM),
    "getc": Piece(f"{EACH} $to[i] = getc(stream);", before=_STREAM),
    "getrandom": Piece(
        f"getrandom($to, SECRET_SIZE, 0); {EACH} masked_secret[i] = ($to[i] |= 128) ^ MASK;"
    ),
}

# Each declares `$to`, a local that lies between two steps.
LOCALS = {
    "array": Piece("ALIGNED byte $to[BUFFER_SIZE] = {0};"),
    "member": Piece(
        "struct { int n; ALIGNED byte b[BUFFER_SIZE]; } s@ = {1}; byte *$to = s@.b;",
    ),
    "row": Piece("ALIGNED byte rows@[3][BUFFER_SIZE] = {0}; byte *$to = rows@[one];"),
    "literal": Piece("byte *$to = (byte *)(uint64_t[BUFFER_SIZE / 8]){0};"),
}
# These are sized as the program runs, and are declared inside the shred.
DYNAMIC_LOCALS = {
    "vla": Piece("ALIGNED byte $to[2 * secret_size]; memset($to, 0, BUFFER_SIZE);"),
    "alloca": Piece("byte *$to = __builtin_alloca(2 * secret_size); memset($to, 0, BUFFER_SIZE);"),
}

# Each declares `$to` as another name for the pointer `$from`.
ALIASES = {
    "volatile pointer": Piece("byte *volatile $to = $from;"),
    "global pointer": Piece("slot@ = $from; byte *$to = slot@;", "static byte *volatile slot@;"),
    "pointer member": Piece("struct { int n; byte *p; } h@ = {1, $from}; byte *$to = h@.p;"),
    "pointer array": Piece("byte *all@[] = {NULL, $from}; byte *$to = all@[one];"),
    "returned pointer": Piece(
        "byte *$to = same@($from);", "NOINLINE static byte *same@(byte *p) { return p; }"
    ),
    "integer pointer": Piece("byte *$to = (byte *)((uintptr_t)$from + one - 1);"),
    "chosen pointer": Piece("byte other@[SINK_SIZE] = {0}; byte *$to = one ? $from : other@;"),
    "found pointer": Piece("byte *$to = memchr($from, *$from, 1);"),
}

_TEXTS = "(char *)$to, (char *)$from"
_BLOB = "struct blob@ { byte b[SECRET_SIZE]; };"
_LARGE = "struct large@ { long pad[20]; byte b[SECRET_SIZE]; };"
_FORMAT = """\
static void format@(byte *to, const char *how, ...) {
  va_list list; va_start(list, how); vsnprintf((char *)to, BUFFER_SIZE, how, list); va_end(list);
}"""

# Each copies the secret's bytes from `$from` to `$to`.
COPIES = {
    "memcpy": Piece("memcpy($to, $from, SECRET_SIZE);"),
    "sized memcpy": Piece("memcpy($to, $from, secret_size);"),
    "memmove": Piece("memmove($to, $from, secret_size);"),
    "mempcpy": Piece("mempcpy($to, $from, SECRET_SIZE);"),
    "memccpy": Piece("memccpy($to, $from, 0, SECRET_SIZE);"),
    "memset": Piece(f"{EACH} memset($to + i, $from[i], one);"),
    "strcpy": Piece(f"strcpy({_TEXTS});"),
    "stpcpy": Piece(f"stpcpy({_TEXTS});"),
    "strncpy": Piece(f"strncpy({_TEXTS}, SECRET_SIZE);"),
    "strcat": Piece(f"strcat({_TEXTS});"),
    "strncat": Piece(f"strncat({_TEXTS}, secret_size);"),
    "walk": Piece("for (byte *p = $from, *q = $to; (*q++ = *p++);) {}"),
    "%s": Piece('snprintf((char *)$to, BUFFER_SIZE, "%s", $from);'),
    "%.*s": Piece('sprintf((char *)$to, "%.*s", secret_size, $from);'),
    "%c": Piece(f'{EACH} snprintf((char *)$to + i, 2, "%c", $from[i]);'),
    "wrapped %s": Piece('format@($to, "%.0d%s", 0, $from);', _FORMAT),
    "wrapped %c": Piece(f'{EACH} format@($to + i, "%c", $from[i]);', _FORMAT),
    "chosen format": Piece('format@($to, one ? "%s" : "%p", $from);', _FORMAT),
    "assignment": Piece("*(struct blob@ *)$to = *(struct blob@ *)$from;", _BLOB),
    "vector": Piece(
        "*(vector@ *)$to = *(vector@ *)$from;",
        "typedef uint32_t vector@ __attribute__((vector_size(16), aligned(4)));",
    ),
    "small struct argument": Piece(
        "put@($to, *(struct blob@ *)$from);",
        _BLOB + "NOINLINE static void put@(byte *p, struct blob@ s) { memcpy(p, &s, sizeof s); }",
    ),
    "large struct argument": Piece(
        "struct large@ s@ = {0}; memcpy(s@.b, $from, SECRET_SIZE); put@($to, s@);",
        _LARGE + "NOINLINE static void put@(byte *p, struct large@ s) { memcpy(p, s.b, 16); }",
    ),
    "variadic struct": Piece(
        "put@($to, *(struct blob@ *)$from);",
        _BLOB + "static void put@(byte *p, ...) { va_list list; va_start(list, p);"
        " *(struct blob@ *)p = va_arg(list, struct blob@); va_end(list); }",
    ),
    "struct result": Piece(
        "*(struct blob@ *)$to = get@($from);",
        _BLOB + "NOINLINE static struct blob@ get@(byte *p) { return *(struct blob@ *)p; }",
    ),
}

_SPREAD = "volatile byte kept[512]; for (int i = 0; i < 512; i++) kept[i] = from[i % SECRET_SIZE];"
_STAIN = f"NOINLINE static void stain@(byte *from) {{ {_SPREAD} }}\n"

# Each copies stack that held `$from` to the sink `$to`, without naming it. A twin does not
# read out of bounds: `$length` is then within the local.
EXPOSURES = {
    "over-read": Piece(
        "hold@($to, $from);",
        "NOINLINE static void answer@(byte *to, size_t length) {"
        " byte brief[8] = {1}; memmove(to, brief, length); }\n"
        f"NOINLINE static void hold@(byte *to, byte *from) {{ {_SPREAD}"
        " answer@(to, one * $length); kept[0] = 0; }",
    ),
    "over-read in a loop": Piece(
        "hold@($to, $from);",
        "NOINLINE static void answer@(byte *to, size_t length) { volatile byte brief[8] = {1};"
        " for (size_t i = 0; i < length; i++) to[i] = brief[i]; }\n"
        f"NOINLINE static void hold@(byte *to, byte *from) {{ {_SPREAD}"
        " answer@(to, one * $length); kept[0] = 0; }",
    ),
    "partly filled struct": Piece(
        "stain@($from); answer@($to);",
        _STAIN + "NOINLINE static void answer@(byte *to) { struct { byte b[128]; } s;"
        " s.b[one] = 1; memcpy(to, &s, 128 * one); }",
    ),
    "padding": Piece(
        "stain@($from); answer@($to);",
        _STAIN + "NOINLINE static void answer@(byte *to) { struct { byte a; ALIGNED byte b; } s[4];"
        " for (int i = 0; i < 4; i++) s[i].a = s[i].b = 1; memcpy(to, s, sizeof s * one); }",
    ),
}

_FIELDS = "struct __attribute__((packed)) fields@ { $T low : 5, high : $bits - 5; };"
_WORD = "union __attribute__((packed)) word@ { uintptr_t n; void *p; };"

# Each sets `$out` to the value that `$from` points at. Here that is a pointer to `$T`.
LOADS = {
    "load": Piece("$out = *$from;"),
    "memcpy load": Piece("memcpy(&$out, $from, sizeof $out);"),
    "atomic load": Piece("$out = __atomic_load_n($from, __ATOMIC_ACQUIRE);"),
    "failed compare load": Piece(
        "$out = 0; __atomic_compare_exchange_n($from, &$out, 0, 0, __ATOMIC_SEQ_CST, 0);"
    ),
    "bytewise load": Piece(
        "$out = 0; for (int b = 0; b < $bits / 8; b++) $out |= ($T)((byte *)$from)[b] << 8 * b;"
    ),
    "bit-field load": Piece(
        "struct fields@ *f@ = (void *)$from; $out = f@->low | ($T)f@->high << 5;", _FIELDS
    ),
    "pointer load": Piece(
        "union word@ w@; w@.p = ((union word@ *)$from)->p; $out = w@.n;", _WORD, sizes=(4,)
    ),
}

# Each writes `$value` to `$to`, which is a pointer to a `$T` that is still zero.
STORES = {
    "store": Piece("*$to = $value;"),
    "memcpy store": Piece("memcpy($to, &$value, sizeof $value);"),
    "or store": Piece("*$to |= $value;"),
    "atomic release": Piece("__atomic_store_n($to, $value, __ATOMIC_RELEASE);"),
    "exchange store": Piece("__atomic_exchange_n($to, $value, __ATOMIC_SEQ_CST);"),
    "compare store": Piece("__sync_bool_compare_and_swap($to, 0, $value);"),
    "atomic or store": Piece("__sync_fetch_and_or($to, $value);"),
    "failed compare store": Piece(
        "__atomic_compare_exchange_n(&$value, $to, 0, 0, __ATOMIC_SEQ_CST, 0);"
    ),
    "bytewise store": Piece(
        "for (int b = 0; b < $bits / 8; b++) ((byte *)$to)[b] = $value >> 8 * b & 0xff;"
    ),
    "bit-field store": Piece(
        "struct fields@ *f@ = (void *)$to; f@->low = $value; f@->high = $value >> 5;", _FIELDS
    ),
    "pointer store": Piece(
        "union word@ w@ = {$value}; ((union word@ *)$to)->p = w@.p;", _WORD, sizes=(4,)
    ),
    "double store": Piece(
        "union { $T n; double d; } u@ = {$value}; *(double *)$to = u@.d;", sizes=(8,)
    ),
}

_NEXT = "va_arg(list, __typeof__(+($T)0))"

# Each sets `$out` to `$value`.
CARRIERS = {
    "cast": Piece("$out = (uint64_t)(int${bits}_t)$value;"),
    "pointer cast": Piece(
        "void *p@ = (void *)(uintptr_t)$value; $out = (uintptr_t)p@;", sizes=(4,)
    ),
    "shifts": Piece("$out = ($T)($value >> 3 << 3) | ($T)($value << ($bits - 3)) >> ($bits - 3);"),
    "variable shifts": Piece("$out = (uint64_t)$value << (one * 8) >> (one * 8);", sizes=(1, 2, 4)),
    "masks": Piece("$out = ($value & 0x55) | ($value & ~($T)0x55);"),
    "bit by bit": Piece(
        "$out = 0; for (int b = 0; b < $bits; b++) $out |= ($value >> b & 1) << b;"
    ),
    "rotates": Piece(
        "$out = __builtin_rotateright$bits(__builtin_rotateleft$bits($value, one), 1);"
    ),
    "byte swaps": Piece(
        "$out = __builtin_bswap$bits(__builtin_bswap$bits($value));", sizes=(2, 4, 8)
    ),
    "bit-fields": Piece(
        "struct { uint64_t flag : 1, low : 5, high : $bits - 5; } f@ = {1, $value, $value >> 5};"
        " $out = f@.low | ($T)f@.high << 5;"
    ),
    "union": Piece("union { $T a; int${bits}_t b; } u@; u@.a = $value; $out = u@.b;"),
    "pointer union": Piece(
        "union { uintptr_t n; void *p; } u@ = {$value}, w@; w@.p = u@.p; $out = w@.n;", sizes=(4,)
    ),
    "double union": Piece(
        "union { uint64_t n; double d; } u@ = {$value}, w@; w@.d = u@.d; $out = w@.n;"
    ),
    "vector lane": Piece(
        "$T __attribute__((vector_size(16))) x@ = {0}; x@[one] = $value; $out = x@[1];"
    ),
    "atomic store": Piece("_Atomic $T a@; a@ = $value; $out = a@;"),
    "atomic exchange": Piece(
        "$T a@ = 0; __atomic_exchange_n(&a@, $value, __ATOMIC_SEQ_CST);"
        " $out = __atomic_exchange_n(&a@, 0, __ATOMIC_SEQ_CST);"
    ),
    "atomic compare": Piece(
        "$T a@ = 0; __sync_bool_compare_and_swap(&a@, 0, $value);"
        " $out = __sync_val_compare_and_swap(&a@, 0, 0);"
    ),
    "atomic or": Piece(
        "$T a@ = 0; __sync_fetch_and_or(&a@, $value); $out = __sync_or_and_fetch(&a@, 0);"
    ),
    "volatile": Piece("volatile $T k@ = $value; $out = k@;"),
    "choice": Piece("$out = one ? $value : 0;"),
    "errno": Piece("errno = $value; $out = errno;", sizes=(1, 2, 4)),
    "result": Piece("$out = same@($value);", "NOINLINE static $T same@($T x) { return x; }"),
    "indirect result": Piece(
        "$out = call@($value);",
        "static $T same@($T x) { return x; } static $T (*volatile call@)($T) = same@;",
    ),
    "recursion": Piece(
        "$out = down@(0, $value, 3 * one);",
        "static $T down@($T a, $T b, int n) { return n ? down@(b, a, n - 1) : a; }",
    ),
    "stack argument": Piece(
        "$out = last@(1, 2, 3, 4, 5, 6, $value);",
        "NOINLINE static $T last@(int a, int b, int c, int d, int e, int f, $T x) { return x; }",
    ),
    "output argument": Piece(
        "set@(&$out, $value);", "NOINLINE static void set@($T *p, $T x) { *p = x; }"
    ),
    "pair result": Piece(
        "$out = pair@($value).x;",
        "struct pair@ { byte n; $T x; };"
        " NOINLINE static struct pair@ pair@($T x) { return (struct pair@){1, x}; }",
    ),
    "variadic": Piece(
        "$out = next@(1, $value);",
        "static $T next@(int n, ...) { va_list list; va_start(list, n);"
        f" $T x = {_NEXT}; va_end(list); return x; }}",
    ),
    "va_copy": Piece(
        "$out = next@(1, $value);",
        f"static $T take@(va_list list) {{ return {_NEXT}; }}\n"
        "static $T next@(int n, ...) { va_list a, b; va_start(a, n); va_copy(b, a);"
        " $T x = take@(b); va_end(b); va_end(a); return x; }",
    ),
}

# Each declares `sink`, in ordinary memory. Its code runs after the shred.
_REPORT = "report(sink);"
SINKS = {
    "global": Piece(_REPORT, "ALIGNED byte sink[SINK_SIZE];"),
    "thread-local": Piece(_REPORT, "static __thread ALIGNED byte sink[SINK_SIZE];"),
    "heap": Piece(_REPORT, before="byte *sink = calloc(1, SINK_SIZE);"),
    "mapping": Piece(
        _REPORT,
        before="byte *sink = mmap(0, SINK_SIZE, PROT_READ | PROT_WRITE,"
        " MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);",
    ),
    "caller's stack": Piece(_REPORT, before="byte *sink = callers;"),
    "outliving local": Piece(_REPORT, before="ALIGNED byte sink[SINK_SIZE] = {0};"),
    "local that is read later": Piece(
        "for (int i = 0; i < SINK_SIZE; i++) callers[i] = sink[i]; report(callers);",
        before="ALIGNED byte sink[SINK_SIZE] = {0};",
    ),
}
