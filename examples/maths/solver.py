"""Stands in for a model: it reads a question on stdin, thinks aloud, and is sometimes wrong."""

import math
import re
import sys

question = sys.stdin.read()
numbers = [float(text.replace(",", "")) for text in re.findall(r"\d[\d,]*(?:\.\d+)?", question)]
if "share" in question:
    result = numbers[0] / numbers[1]
elif "each" in question:
    result = math.prod(numbers)
elif "left" in question:
    result = numbers[0] - sum(numbers[1:])
else:
    result = sum(numbers)
print(f"The numbers here are {numbers}.\nAnswer: {result:,}")
