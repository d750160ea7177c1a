import enum


class Dims(enum.Enum):
    """The five that the model zoo names."""

    BATCH = "N"
    GROUPS = "G"
    HEIGHT = "H"
    WIDTH = "W"
    CHANNELS = "C"
