import pytest

from tests.in_process import InProcess
from tests.inputs.readers import prepare


@pytest.fixture
def witseal(home, capfdbinary):
    product = InProcess(home, capfdbinary, also={"api", "connect", "contract", "import"})
    prepare(product.project)
    return product
