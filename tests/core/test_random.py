import numpy as np

from mcgui.core.random import Purpose, new_stream, uniform, uniforms


def test_the_generator_is_splitmix64():
    first_outputs_from_zero = [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4, 0x06C45D188009454F]
    assert list(uniforms(0, Purpose.WORLD, 3)) == [(bits >> 11) / 2**53 for bits in first_outputs_from_zero]


def test_drawing_singly_gives_the_same_numbers():
    stream = new_stream(2**53, Purpose.REPLAY)
    with np.errstate(over="ignore"):
        assert [uniform(stream) for _ in range(20)] == list(uniforms(2**53, Purpose.REPLAY, 20))


def test_nearby_seeds_and_purposes_share_no_numbers_and_are_uncorrelated():
    streams = np.array([uniforms(seed, purpose, 4000) for seed in range(10) for purpose in Purpose])
    assert len(np.unique(streams)) == streams.size
    assert np.abs(np.corrcoef(streams) - np.eye(len(streams))).max() < 5 / np.sqrt(4000)
