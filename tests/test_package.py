import inspect

import pytest

import footpoint as fp


@pytest.mark.parametrize("name", [name for name in fp.__all__ if inspect.isfunction(getattr(fp, name))])
def test_a_public_signature_can_be_inspected(name):
    assert inspect.signature(getattr(fp, name)).return_annotation is not inspect.Signature.empty
