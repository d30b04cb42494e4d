"""Prints a file's text. Git runs this on each revision when it blames a file whose lines it cannot find itself."""

import sys

from codeloupe.text.decoding import decode

if __name__ == "__main__":
    with open(sys.argv[1], "rb") as file:
        sys.stdout.buffer.write(decode(file.read()).text)
