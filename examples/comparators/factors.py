from evalens.comparator import read_token


def same_product(given, expected, actual):
    wanted = read_token(expected, int) * read_token(expected, int)
    first, second = read_token(actual, int), read_token(actual, int)
    if first is None or second is None or read_token(actual) is not None:
        return {"pass": False, "reason": "The output must be two whole numbers."}
    return {"pass": first * second == wanted, "reason": f"{first} x {second} is {first * second}."}
