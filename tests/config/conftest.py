import pytest

import hepfit as hf


@pytest.fixture
def mistakes(config):
    """The lines of the error that checking a config gives."""

    def check(text, **options):
        with pytest.raises(hf.HepfitError) as raised:
            hf.check(config(text), **options)
        return str(raised.value).splitlines()

    return check
