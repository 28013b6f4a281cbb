import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.random import SFC64, Generator, SeedSequence

from bayesdict.core import Noise
from bayesdict.core.streams import Stream

SIZES = st.sampled_from([0, 1, 2**32 - 1, 2**32, 2**63, 2**64, 2**130]) | st.integers(0, 2**66)


@given(SIZES, st.tuples(*[st.integers(0, 9) | SIZES] * 4))
def test_a_stream_is_numpys_for_that_seed_and_spawn_key(seed, key):
    expected = Generator(SFC64(SeedSequence(seed, spawn_key=key)))
    assert Noise(seed, *key[:2]).stream(*key[2:]).random() == expected.random()


@given(SIZES, st.tuples(*[st.integers(0, 9) | SIZES] * 4))
def test_the_compiled_stream_makes_the_same_draws(seed, key):
    def draws(rng):
        return [*rng.random(3), rng.standard_gamma(2.5), rng.standard_exponential()]

    noise = Noise(seed, *key[:2])
    assert draws(Generator(Stream(noise, *key[2:]))) == draws(noise.stream(*key[2:]))


@pytest.mark.parametrize("noise", [Noise(-1), Noise(0, -1), Noise(0, 0, -1)])
@pytest.mark.parametrize("stream", [Noise.stream, Stream])
def test_a_negative_key_is_refused(stream, noise):
    with pytest.raises(ValueError, match="non-negative"):
        stream(noise, 0)
