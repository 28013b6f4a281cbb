from bayesdict.core.noise import Noise
from bayesdict.jbdc.model import Data, Prior, State
from bayesdict.jbdc.trace import Sums

def sweep(
    state: State,
    data: Data,
    prior: Prior,
    noise: Noise,
    scheme: str = "printed",
    n_threads: int = 1,
) -> Sums: ...
def draw_codes(state: State, data: Data, noise: Noise, scheme: str, n_threads: int) -> None: ...
