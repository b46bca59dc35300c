// SPDX-License-Identifier: MIT
// The real libcrypto checks an RSA key and signs a file, with the private key in a pool.
#include <string.h>

#include "../common/task.h"

#define KEY "/tmp/key.der"
#define TEXT "/tmp/text"
// The header, the version, the modulus and the public exponent.
#define PUBLIC_BYTES 144

// 1,024 bits in DER, made for this task and good for nothing else.
static const char key_digits[] =
    "3082025d020100028181009cc6ecb3d76b1e499cec64197eba7c029db61ad87b7446174c5ee0a10c7b3a43985e4d"
    "7f01aef686266be13b15022732ceae06db874d6914cd1c2651d1b6ed68593335427291426438fb7c95a04d4e24ac"
    "101c950e64033778d174b76675f12f77d1428ca6c1ea8c75de6e70072c95484399c0e02a92a113c1a72210c04670"
    "410203010001028181008fed1b3e9b03eee13b9bd4e586ef228bb0478eebb0a274fa4c954978f0216cc2c36dc78d"
    "5279523ea3a524377e38e4cd82ea46c760b65342d26e064bd4d02fafcd5f6e18cb926ba37b93a9adc820c11b4e6c"
    "bff5876972ee23431fc52cf7d07dec8542bfd4f7ffc5f1956633ab3161c8b851f1407e1e208aa8b300258bf44725"
    "024100caaa6e37de030aa9470148128a5541d43e8b6c8abc4184055441457d9e498d4000b097d6df5cf44309f40d"
    "cc725a838f93e07a2b5629357a2b836bfe294e5263024100c608fa4528e999c720537a3b662382f6b035dcdfaae0"
    "5c4808a75ea10688c26c1b226c48fb09a15cb875fe09d393acac9046d739738098244f62977d66d5620b02402582"
    "b9f7b92dd2f155e514d3e9aab20e78ad119ff40c2445603cdc81cda44b72872e284c6af72776a906f4eedc53887a"
    "30a2a1ba17ae74e971d8574aa9968785024043a81188cb3f73b01a152aef5c27c9b869df1d04b5264da0b68427ca"
    "2fa74d750d9827128fe16c657707a8b0c6bdef024d90463b74807c79fb3d1db0540f969d024100c3ce327c12a7dd"
    "b86b539da393855018585e3f8e206fe30d176fa89fbc5f5aa4cc1dfc6657fe2ad5a25251a6f426395a82d19bb208"
    "464c9982b8e0add7103ea0";

static char *command[] = {"rsa-check", KEY, TEXT, NULL};

static void check_and_sign(FILE *description) {
  run_application(command);
  fprintf(description, "the signature %s", strtok(read_file(OUTPUT, NULL), "\n"));
}

int main(int argc, char **argv) {
  unsigned char key[sizeof key_digits / 2], reversed[sizeof key];
  long size = 8 << 10;

  parse_options(argv, (struct option_row[]){
                          TASK_OPTIONS, {"size", &size, 1, 16 << 20, "bytes to sign"}, {0}});
  write_file(KEY, key, from_hex(key_digits, key));
  write_file(TEXT, make_text(size), size);
  // In a BIGNUM, the lowest byte comes first.
  for (size_t i = 0; i < sizeof key; i++) reversed[i] = key[sizeof key - 1 - i];
  add_secret(key + PUBLIC_BYTES, sizeof key - PUBLIC_BYTES);
  add_secret(reversed, sizeof key - PUBLIC_BYTES);
  run_task(check_and_sign);

  key[sizeof key - 1] ^= 1;
  write_file(KEY, key, sizeof key);
  require_refusal(command, "cannot accept the key");
}
