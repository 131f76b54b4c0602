import base64
import json


def assert_hidden(output, *secrets):
    """No secret is in `output`, plain or inside any base64 text."""
    text = output if isinstance(output, str) else json.dumps(output)
    for secret in secrets:
        assert secret not in text
        for offset in range(3):
            # The characters that do not depend on what stands around the secret.
            encoded = base64.b64encode(b"x" * offset + secret.encode()).decode()
            assert encoded[4 if offset else 0 : -4] not in text
