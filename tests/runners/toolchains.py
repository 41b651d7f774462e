"""What the tests of other runners share."""


def mutant(name, old, new, falsifier, more=""):
    return f"id = '{name}'\ntext = {{ from = '{old}', to = '{new}' }}\nfalsifier = {falsifier!r}\n{more}"
